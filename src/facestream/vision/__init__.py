"""Packs, runtimes, detection, tracking, quality and embedding: frames in, faces out."""
