"""A file's second and later video tracks. Each is a camera of its own, and goes wherever the first track went."""

from dataclasses import replace

from facestream.ingest.naming import Namer
from facestream.records import Recording
from facestream.sources.capture_time import Basis
from facestream.sources.inspection import Inspection
from facestream.sources.layout import Placement
from facestream.store.contract import Store
from facestream.writer.recordings import recording_with


def place_later_track(
    store: Store, namer: Namer, first: Placement, track: Inspection, *, redo: bool
) -> tuple[Placement, bool]:
    """Place a track beside its file's `first`. Also returns whether an earlier run counted it."""
    number = track.track + 1
    # From the first track's source, so that a file which has grown or been copied is known by that alone.
    source = f"{first.recording.source}-{number}"
    digest = f"{track.source}-{number}"
    known = recording_with(store, source)
    if known and not redo:
        recording = replace(known, path=first.recording.path, duration=track.duration, digest=digest)
        return Placement(track, recording, Basis.EARLIER_RUN, first.guessed), True
    recording = Recording(
        source=source,
        path=first.recording.path,
        camera=namer.as_listed(f"{first.recording.camera}-track{number}"),
        start=first.recording.start + track.after_first_track,
        duration=track.duration,
        digest=digest,
        time_from=first.recording.time_from,
        track=track.track,
    )
    return Placement(track, recording, Basis.FIRST_TRACK, first.guessed), known is not None
