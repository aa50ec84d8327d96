"""The board interface, its model, and the drivers."""
