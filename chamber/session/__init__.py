"""Runs a task on a board with its log, and replays it."""
