"""The tasks that come with facestream."""
