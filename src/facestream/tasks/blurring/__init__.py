"""Hiding the faces in every frame of a video."""
