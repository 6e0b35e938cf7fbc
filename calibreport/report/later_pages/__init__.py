"""What the sections after the first page show."""
