"""Pauses after priming, and from one reward to the next (Breton 2013, chapters 3 and 4)."""
