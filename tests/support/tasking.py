"""Running tasks by themselves, with no job around them."""

from contextlib import closing

from facestream.errors import FacestreamError
from facestream.features import FEATURES
from facestream.session.opening import open_site
from facestream.settings import load_settings
from facestream.tasks.media.probing import probe
from facestream.tasks.passes import Pass
from facestream.times import wall_clock


def run_tasks(tasks, source, out, **settings):
    """Run them in one pass, writing into `out`. Gives each node's result, or its error."""
    loaded = load_settings(**settings)
    out.mkdir(parents=True, exist_ok=True)
    ended = {}
    Pass(
        tasks=tasks,
        drafts=dict.fromkeys(tasks, out),
        source=source,
        media=probe(source),
        original=source,
        settings=loaded,
        site=lambda: closing(open_site(loaded, wall_clock, FEATURES, create=True)),
        on_progress=lambda node, share: None,
        on_end=ended.__setitem__,
    ).run()
    return ended


def run_task(task, source, out, **settings):
    """Run one as the node `node`, so that it writes `out/node.SUFFIX` or `out/node/`. Raises its error."""
    result = run_tasks({"node": task}, source, out, **settings)["node"]
    if isinstance(result, FacestreamError):
        raise result
    return result
