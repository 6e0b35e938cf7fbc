"""A pass over a Spark dataframe. Only the typing of its columns is its own."""
