"""Opening a door for an enrolled, live person. A door fails shut."""
