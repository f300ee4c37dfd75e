"""Write docs/task-reference.md from the tasks' templates."""

from pathlib import Path

from facestream.tasks.catalog import STOCK, all_tasks
from facestream.tasks.describing import manual_of

PAGE = Path(__file__).parents[1] / "docs/task-reference.md"
INTRODUCTION = """\
# Tasks and their parameters

These are the tasks that a [graph](tasks.md) can name.
`tools/write_task_reference.py` makes this page from their templates.
`facestream task templates` prints the same, with the tasks of any packages that you have installed.

"""


def reference():
    return INTRODUCTION + manual_of(task for name, task in all_tasks().items() if name in STOCK)


if __name__ == "__main__":
    PAGE.write_text(reference())
