"""Where names do not tell which column is which, the values suggest flags that would work."""
