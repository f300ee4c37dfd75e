"""Finding and comparing faces, with no store."""
