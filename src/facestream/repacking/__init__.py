"""Moving a site to another pack, with its history."""
