"""Where the bytes come from: finding files, opening them and decoding their text."""
