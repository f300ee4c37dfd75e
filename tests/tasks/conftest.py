from stepping import silent_clip, steps  # noqa: F401
