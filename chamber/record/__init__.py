"""Session folders, and a subject's history."""
