"""JSON Lines and whole JSON documents."""
