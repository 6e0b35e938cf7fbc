"""The search of the log's other columns for slices where the confidence is least honest."""
