"""The analyses of Gallistel, Mark, King and Latham (2001): matching, and changes of rate."""
