"""What the tasks do with the site."""
