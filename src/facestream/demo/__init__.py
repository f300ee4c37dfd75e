"""A filmed checkpoint whose true counts are known."""
