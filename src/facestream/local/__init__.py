"""The one-machine runner."""
