"""Tables, fits and plots, from records alone."""
