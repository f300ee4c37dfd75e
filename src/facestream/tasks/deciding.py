"""Whether a node runs, is skipped or fails its job, by what its input holds and what earlier nodes gave."""

from facestream.tasks.contract import Need
from facestream.tasks.graphs import DONE, Graph
from facestream.tasks.media.info import MediaInfo
from facestream.tasks.records import Cause, Job, Status
from facestream.words import phrase

_LACKS = {
    Need.PICTURE: Cause(detail="its input has no picture", code="no_picture"),
    Need.SOUND: Cause(detail="its input has no sound", code="no_sound"),
}


def check_needs(job: Job, node: str, needs: frozenset[Need], media: MediaInfo) -> None:
    """If the input lacks one of these, skip the node if it is optional, and otherwise fail it."""
    held = {Need.PICTURE: media.picture, Need.SOUND: media.sound}
    lacking = next((need for need in Need if need in needs and held[need] is None), None)
    if lacking is None:
        return
    state = job.nodes[node]
    if job.graph.nodes[node].optional:
        state.status = Status.SKIPPED
        state.skipped_for = phrase(f"job.skipped.{lacking}")
    else:
        state.status = Status.FAILED
        state.failure = _LACKS[lacking]


def check_before_work(job: Job, media: MediaInfo) -> None:
    """Skip or fail every node for which the job's file is already known not to do."""
    for node in job.graph.sorter().static_order():
        check_edges(job, node)
        state = job.nodes[node]
        if state.status is Status.WAITING and media.sound is None and _waits_for_sound(job.graph, node):
            state.status = Status.SKIPPED
            state.skipped_for = phrase("job.skipped.sound")
        if state.status is Status.WAITING:
            needs = job.graph.task_of(node).needs
            # A task may draw pictures for a recording of sound, but silence stays silent down every edge.
            check_needs(job, node, needs & {Need.SOUND} if job.graph.feeder_of(node) else needs, media)


def _waits_for_sound(graph: Graph, node: str) -> bool:
    """Whether it runs only if a probe finds sound, so that its graph has provided for a silent file."""
    return any(edge.when == "sound" and graph.nodes[edge.source].task == "probe" for edge in graph.edges_into(node))


def check_edges(job: Job, node: str) -> None:
    """Skip a waiting node if one before it has ended, and was not done or gave another answer."""
    state = job.nodes[node]
    for edge in job.graph.edges_into(node):
        source = job.nodes[edge.source]
        if state.status is not Status.WAITING or not source.status.has_ended:
            continue
        if source.status is not Status.DONE:
            state.status = Status.SKIPPED
            state.skipped_for = phrase("job.skipped.branch", node=edge.source)
        elif edge.when not in (None, DONE, source.answer):
            state.status = Status.SKIPPED
            state.skipped_for = phrase("job.skipped.answer", node=edge.source)


def first_failure(job: Job) -> Cause | None:
    for name, state in job.nodes.items():
        if state.failure:
            return Cause(detail=f"{name}: {state.failure.detail}", code=state.failure.code)
    return None
