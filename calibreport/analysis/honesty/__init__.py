"""Whether the stated values are honest overall, and what would correct them."""
