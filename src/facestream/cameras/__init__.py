"""How each camera is doing, and whether it hurts the count."""
