"""Services whose raw responses hold decisions: one protocol, and a module for each."""
