"""One contract for what a site keeps, and its backends."""
