"""Where a site's jobs are kept."""

from pathlib import Path

from facestream.settings import Settings

UPLOAD_FOLDER = "upload"
"""Within a job's own folder."""


def tasks_folder(settings: Settings) -> Path:
    """All workers must see the same files here."""
    if settings.tasks.folder:
        return settings.tasks.folder.absolute() / settings.site
    return default_tasks_folder(settings)


def default_tasks_folder(settings: Settings) -> Path:
    return settings.data / settings.site / "tasks"


def queue_file(settings: Settings) -> Path:
    """The queue, unless Postgres keeps it. It is never in a folder that machines share, where SQLite is not safe."""
    return settings.data / settings.site / "queue.sqlite"
