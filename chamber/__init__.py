"""A real-time operant-chamber controller and data logger."""

__version__ = "0.1.0"
