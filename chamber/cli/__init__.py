"""Commands and the live display."""
