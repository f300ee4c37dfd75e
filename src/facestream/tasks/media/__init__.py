"""Reading and writing pictures and sound, for the tasks."""
