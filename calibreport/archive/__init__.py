"""Report folders: their format, how they are written, and the history that they hold."""
