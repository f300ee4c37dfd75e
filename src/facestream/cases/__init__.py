"""Cases: what is held on a person, and the file that carries it off the site."""
