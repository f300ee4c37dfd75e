"""Changing what worker processes do, which a test's own patches cannot reach."""

import os
import sys
from textwrap import dedent


def in_new_processes(monkeypatch, folder, code):
    """Every Python that starts from now on runs `code` first."""
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(dedent(code))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(folder), *sys.path]))
