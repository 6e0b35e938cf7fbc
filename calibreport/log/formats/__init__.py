"""From bytes, or a dataframe, to a table of cells."""
