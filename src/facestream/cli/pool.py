"""`facestream pool`."""

import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from facestream.cli.options import Config, Data, Models, Pack
from facestream.cli.terminal import say, show
from facestream.errors import UsageError
from facestream.features import FEATURES
from facestream.inference.remote.repository import export_pack
from facestream.inference.remote.triton import Tls, become_triton
from facestream.session.opening import open_site
from facestream.settings import Settings, load_settings
from facestream.settings.pool import DEFAULT_PORT
from facestream.times import wall_clock
from facestream.vision import pack as packs
from facestream.vision.models import locate_models

pool = typer.Typer(name="pool", help="Run the models on inference servers.", no_args_is_help=True)

Repository = Annotated[Path, typer.Argument(metavar="DIR", help="The model repository.")]


@pool.command()
def export(
    folder: Repository,
    instances: Annotated[
        int | None,
        typer.Option(min=1, max=1024, metavar="N", help="Copies of each model: one for each core, or 2 on each card."),
    ] = None,
    gpu: Annotated[bool, typer.Option("--gpu", help="For servers with NVIDIA cards.")] = False,
    pack: Pack = None,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Write a pack as a model repository for Triton, or add its next version to one."""
    settings = load_settings(config, data=data, models=models, pack=pack)
    chosen = _pack_of(settings)
    paths = locate_models(chosen, settings.models)
    exported = export_pack(chosen, paths, folder, instances=instances or (2 if gpu else settings.workers), for_gpu=gpu)
    show(f"Wrote version {exported.version} of {' and '.join(exported.models)} in {folder}.")
    if exported.earlier:
        say("New streams take it as soon as a server has loaded it. Delete an earlier version's folders to retire it.")
    else:
        say(f"Serve it with: facestream pool serve {shlex.quote(str(folder))}")


def _pack_of(settings: Settings) -> packs.Pack:
    """The one that is named, even if the site has another: the pool needs it before `repack` does."""
    if settings.pack:
        return packs.load_pack(settings.pack)
    with closing(open_site(settings, wall_clock, FEATURES, create=False, adopt=False)) as site:
        return site.pinned.pack


def _file(meaning: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(exists=True, dir_okay=False, metavar="FILE", help=meaning)
    return option


@pool.command()
def serve(
    folder: Repository,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="To listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N")] = DEFAULT_PORT,
    certificate: Annotated[Path | None, _file("The server's, for TLS.")] = None,
    key: Annotated[Path | None, _file("That certificate's key.")] = None,
    clients: Annotated[Path | None, _file("Admit only clients whose certificates these vouch for.")] = None,
    plain: Annotated[bool, typer.Option("--plain", help="Something else encrypts, and keeps strangers out.")] = False,
    metrics_port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="N", help="Give Prometheus counts of calls, with no login.")
    ] = None,
) -> None:
    """Start Triton on a model repository. It loads each new version as it appears."""
    tls = Tls(certificate, key, clients) if certificate and key and clients else None
    if not tls and (certificate or key or clients):
        raise UsageError("TLS takes all of --certificate, --key and --clients")
    become_triton(folder, host, port, tls, plain=plain, metrics_port=metrics_port)
