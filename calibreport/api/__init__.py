"""The Python interface. The package itself exports its names."""
