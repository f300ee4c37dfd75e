"""Files, photos and frames, turned into slices."""
