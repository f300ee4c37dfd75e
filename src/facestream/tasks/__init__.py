"""Task graphs: video workflows that need no code. Running them needs the extra `tasks`."""
