"""Turning speech into subtitles. Running Whisper needs the extra `subtitles`."""
