"""Fitting the reward mountain (Breton 2013, chapters 2 and 3). `fit.py` is the way in."""
