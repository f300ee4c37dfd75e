"""Tablets at doors: pairing them, and the files with which their browsers find faces."""
