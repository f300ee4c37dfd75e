"""Keeping officers' work with the right people while a file is counted afresh."""
