"""The shipped protocols, installed as the package chamber_protocols."""
