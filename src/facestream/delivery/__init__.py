"""Sending events to other systems."""
