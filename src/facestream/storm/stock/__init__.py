"""The spout and bolts of the counting topology. Each wraps a stage that `run` uses too."""
