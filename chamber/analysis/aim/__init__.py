"""Aiming the sweeps of a subject at its mountain."""
