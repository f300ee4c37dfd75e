"""`facestream task`."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facestream.cli.options import Config, Data, Format, FormatOption, Models, Yes
from facestream.cli.progress import ProgressDisplay
from facestream.cli.terminal import ask, say, show, show_table
from facestream.errors import FacestreamError
from facestream.reports import phrases
from facestream.site import Site
from facestream.texts import counted
from facestream.words import Language, words_in

if TYPE_CHECKING:
    from facestream.tasks.front_door import Watcher
    from facestream.tasks.reading import LocalJobRecord
    from facestream.tasks.records import NodeState

task = typer.Typer(name="task", help="Run video workflows: graphs of tasks.", no_args_is_help=True)

GraphArgument = Annotated[str, typer.Argument(metavar="GRAPH", help="A TOML file, or a saved or ready graph's name.")]
FileArgument = Annotated[Path, typer.Argument(metavar="FILE", help="A video or a recording of sound.")]
JobArgument = Annotated[str, typer.Argument(metavar="JOB", help="Its id, as 'facestream task jobs' lists it.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The job's outputs get a folder in it. Without it, they expire with the job."),
]
Afresh = Annotated[bool, typer.Option("--afresh", help="Run the nodes that are done, too.")]


@task.command()
def run(
    graph: GraphArgument,
    file: FileArgument,
    out: Out = None,
    afresh: Afresh = False,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Run a graph on a file, and wait. Run again, it does only what is not done."""
    with Site(data, models=models, config=config) as site:
        _follow(lambda progress: site.tasks.run(graph, file, out=out, afresh=afresh, progress=progress), form)


@task.command()
def submit(
    graph: GraphArgument,
    file: FileArgument,
    out: Out = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Leave a job for the workers, and print its id."""
    with Site(data, models=models, config=config) as site:
        job = site.tasks.submit(graph, file, out=out)
    show(job.id)
    say(f"It is {job.status}." if job.status.has_ended else "A running 'serve' or 'task worker' will do it.")


@task.command()
def worker(data: Data = None, models: Models = None, config: Config = None) -> None:
    """Run queued jobs and watch the settings' folders, until Ctrl-C. 'serve' does the same."""
    from facestream.features import FEATURES
    from facestream.settings import load_settings
    from facestream.tasks.service import serve_jobs

    settings = load_settings(config, data=data, models=models)
    with suppress(KeyboardInterrupt):
        serve_jobs(settings, FEATURES, lambda: say(f"Running the jobs of {settings.place} until Ctrl-C.", "bold"))


@task.command()
def jobs(
    job: Annotated[str | None, typer.Argument(metavar="[JOB]", help="Show this one's nodes.")] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N")] = 50,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """List the latest jobs, the newest first, or show one."""
    with Site(data, models=models, config=config, create=False) as site:
        if job:
            _show_job(site.tasks.job(job), form)
            return
        found = site.tasks.jobs(limit)
    if form is Format.JSON:
        print(json.dumps(list(map(_as_json, found)), indent=1))
    elif found:
        rows = ((own.id, phrases.moment(own.submitted), own.name, own.graph_name, own.status) for own in found)
        show_table(("Id", "Submitted", "File", "Graph", "Status"), rows)
    else:
        say(f"{site.settings.place} has no job.")


@task.command()
def cancel(job: JobArgument, data: Data = None, models: Models = None, config: Config = None) -> None:
    """Stop a job. The nodes that are done keep their outputs."""
    with Site(data, models=models, config=config, create=False) as site:
        site.tasks.cancel(job)
    show("Cancelled.")


@task.command()
def retry(
    job: JobArgument,
    afresh: Afresh = False,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Go on from a job's failed or cancelled nodes, and wait."""
    with Site(data, models=models, config=config, create=False) as site:
        _follow(lambda progress: site.tasks.retry(job, afresh=afresh, progress=progress), form)


@task.command()
def delete(job: JobArgument, yes: Yes = False, data: Data = None, models: Models = None, config: Config = None) -> None:
    """Delete a job with its upload and outputs. Those in a folder that you chose stay."""
    with Site(data, models=models, config=config, create=False) as site:
        if not yes:
            ask(f"Delete the job {job} for good?", "deleted")
        site.tasks.delete(job)
    show("Deleted.")


@task.command()
def check(graph: GraphArgument, data: Data = None, models: Models = None, config: Config = None) -> None:
    """Say whether a graph can be run."""
    with Site(data, models=models, config=config, create=False) as site:
        site.tasks.check(graph)
    show("It can be run.")


@task.command()
def save(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    graph: GraphArgument,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a saved graph of that name.")] = False,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Save a graph under a name, for the console, the API and watched folders."""
    with Site(data, models=models, config=config) as site:
        show(f"Saved as version {site.tasks.save(name, graph, replace=replace)}.")


@task.command()
def templates(data: Data = None, models: Models = None, config: Config = None) -> None:
    """Print every task's parameters, those of installed packages too."""
    from facestream.tasks.catalog import all_tasks
    from facestream.tasks.describing import manual_of

    print(manual_of(all_tasks().values()), end="")


@task.command()
def fetch(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The models folder, or one to copy into it.")],
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Download the library that draws graphs in the console, for a site with a models folder or no internet."""
    from facestream.tasks.editor_files import EDITOR_LIBRARY

    show(f"{folder} has {EDITOR_LIBRARY}: {', '.join(EDITOR_LIBRARY.fetch(folder))}.")


def _follow(running: "Callable[[Watcher], LocalJobRecord]", form: Format) -> None:
    """Show a job's progress and then its result. Raises unless it is done."""
    from facestream.tasks.records import Status

    display = ProgressDisplay("Running")
    with display.shown():
        job = running(lambda job: display.counting(job.share_done, 1))
    _show_job(job, form)
    if job.status is not Status.DONE:
        raise FacestreamError(f"{job.name} failed: {job.failure.detail}" if job.failure else "the job was cancelled")


def _as_json(job: "LocalJobRecord") -> dict[str, object]:
    return job.model_dump(mode="json") | {"folder": str(job.folder)}


def _show_job(job: "LocalJobRecord", form: Format) -> None:
    if form is Format.JSON:
        print(json.dumps(_as_json(job), indent=1))
        return
    rows = ((name, state.status, _outputs(state), _remarks(state)) for name, state in job.nodes.items())
    show_table(("Node", "Status", "Outputs", "Remarks"), rows)
    show(f"The job {job.id} is {job.status}." if job.status != "failed" else f"The job {job.id} has failed.")
    if any(state.outputs for state in job.nodes.values()):
        show(f"Its outputs are in {job.folder}")


def _outputs(state: "NodeState") -> str:
    if not state.outputs:
        return ""
    size = f"{sum(output.bytes for output in state.outputs) / 1e6:,.2f} MB"
    name, slash, _ = state.outputs[0].path.partition("/")
    return f"{name}/, {counted(len(state.outputs), 'file')}, {size}" if slash else f"{name}, {size}"


def _remarks(state: "NodeState") -> str:
    remarks = [state.failure and state.failure.detail, state.skipped_for, *state.facts, *state.warnings]
    return "\n".join(words_in(Language.EN).say(remark) for remark in remarks if remark)
