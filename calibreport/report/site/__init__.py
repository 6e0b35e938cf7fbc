"""What the index lists, and the links between the pages of an exported site."""
