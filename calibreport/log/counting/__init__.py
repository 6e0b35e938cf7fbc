"""From decisions to a Tally, on Polars or Spark."""
