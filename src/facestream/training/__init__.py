"""Training an embedder on a folder of photos, and making a pack of it."""
