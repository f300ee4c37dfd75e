"""The store's small records, in collections that declare whose they are and when they go."""
