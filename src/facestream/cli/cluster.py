"""`facestream feed` and `facestream submit`."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from facestream.cli.options import Camera, Config, Data, Models, Pattern, Redo, Sequential, Start
from facestream.cli.run import count_and_tell
from facestream.cli.terminal import say
from facestream.errors import UsageError, needs_extra
from facestream.ingest.plan import camera_name
from facestream.settings import Settings, load_settings
from facestream.site import Site
from facestream.sources.cameras.addresses import cameras_of, is_camera_address


def feed(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE", help="Videos, photos, folders or cameras' addresses; else the settings' cameras."
        ),
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Return when the topology has stored the frames.")] = False,
    camera: Camera = None,
    start: Start = None,
    sequential: Sequential = False,
    redo: Redo = False,
    pattern: Pattern = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Send frames to Kafka, for the topology to count."""
    settings = load_settings(config, data=data, models=models)
    settings.require_cluster()
    if not sources or any(map(is_camera_address, sources)):
        has_files = not all(map(is_camera_address, sources or ()))
        if has_files or wait or start or sequential or redo:
            raise UsageError("live streams never end: feed them apart from files, and with no option but --camera")
        _feed_cameras(settings, cameras_of(settings, sources or None, camera and camera_name(camera)))
        return
    with Site(data, models=models, config=config, pattern=pattern) as site:
        whole = count_and_tell(
            lambda progress: site.feed(
                sources, camera=camera, start=start, sequential=sequential, redo=redo, wait=wait, progress=progress
            ),
            doing="Sending",
            done="Counted" if wait else "Sent",
            redo=redo,
        )
    if not whole:
        raise typer.Exit(1)


def submit(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="A Python file with your own topology; else the one last submitted."),
    ] = None,
    stock: Annotated[bool, typer.Option("--stock", help="Go back to the stock topology, without your bolts.")] = False,
    local: Annotated[bool, typer.Option("--local", help="Run it here, in Storm's LocalCluster.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the site's running topology.")] = False,
    replay: Annotated[bool, typer.Option("--replay", help="Read again from the oldest frame in Kafka.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="Stop the site's topology instead.")] = False,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Submit the counting topology, or your own, to Storm's Nimbus."""
    settings = load_settings(config, data=data, models=models)
    settings.require_cluster()
    if stop and (file or stock or local or force or replay):
        raise UsageError("--stop takes no other option")
    if file and stock:
        raise UsageError("give a topology's file or --stock, not both")
    with needs_extra("cluster"):
        from facestream.admin.nimbus import topology_name
        from facestream.storm import submit as storm
        from facestream.storm.wiring import has_writer
    name = topology_name(settings)
    if stop:
        storm.stop(settings)
        say(f"Stopped the topology {name}.")
        return
    choice = storm.choose_topology(settings, file, stock=stock)
    if choice.file:
        say(f"The topology is that of {choice.file}.")
    if not has_writer(choice.topology.specs):
        say("It has no writer, so the frames that it reads will not be counted.", "yellow")
    if local:
        with _until_stopped():
            storm.run_locally(settings, choice.topology, replay=replay)
    else:
        storm.submit(settings, choice, force=force, replay=replay)
        say(f"Submitted the topology {name}. Send it frames with 'facestream feed'.")


def _feed_cameras(settings: Settings, cameras: dict[str, str]) -> None:
    with needs_extra("cluster"):
        from facestream.ingest.feed import feed_cameras
    say(f"Following {', '.join(cameras)}; Ctrl-C stops.")
    with _until_stopped():
        feed_cameras(settings, cameras, say)


def _until_stopped() -> suppress:
    """Return a context whose block ends quietly at Ctrl-C or SIGTERM."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return suppress(KeyboardInterrupt)
