"""Virtual time and the rats."""
