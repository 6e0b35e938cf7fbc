"""The options: their one definition, their parsers and the settings file."""
