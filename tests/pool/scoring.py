"""Scoring a count of the scene."""

import json
import runpy


def scores_of(shell, shared):
    """Give the scores, and the names of those that are outside their limits."""
    scorer = runpy.run_path(str(shared / "tools/score.py"))
    scores = scorer["score"](json.loads((shared / "data/scene/truth.json").read_text()), shell.export(), shell.report())
    print(scores)
    return scores, scorer["misses"](scores)
