"""The command line."""

import argparse
import shutil
import signal
from pathlib import Path

from . import FAILED, SandboxError, control, jars, namespaces, say, session, state
from .servers import NAMES

USAGE = """\
%(prog)s [--keep DIR] -- COMMAND...
       %(prog)s --fetch
       %(prog)s {kill,start} NAME"""

DESCRIPTION = f"""\
Start ZooKeeper, Storm, Kafka, HDFS, HBase and Redis in a network namespace
that has only loopback, run COMMAND there, and stop everything. The exit status
is the command's, or {FAILED} if the sandbox itself fails.

The command gets FACESTREAM_CONFIG, STORM_HOME, SANDBOX_KAFKA_PASSWORD and
SANDBOX_DIR, which holds the servers' logs under logs/. From within it,
`kill NAME` does kill -9 on a server, and `start NAME` starts it on the same
data and waits until it answers. The names are:
  {" ".join(NAMES)}"""


def main(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    command = arguments[split + 1 :]
    parser = _parser()
    options = parser.parse_args(arguments[:split])
    if [bool(command), options.fetch, bool(options.action)].count(True) != 1:
        parser.error("give one of: -- COMMAND, --fetch, kill NAME, start NAME")
    if options.action and not options.name:
        parser.error(f"{options.action} needs a server's name")
    try:
        if options.action:
            control.request(options.action, options.name)
        elif options.fetch:
            jars.fetch()
        else:
            return _run(command, options.keep)
    except (SandboxError, OSError) as error:
        say(str(error))
        return FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        usage=USAGE, description=DESCRIPTION, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--fetch", action="store_true", help="only download the servers' jars")
    parser.add_argument(
        "--keep", metavar="DIR", type=Path, help="leave state and logs in DIR, replacing an earlier sandbox's"
    )
    parser.add_argument("action", nargs="?", choices=["kill", "start"], help=argparse.SUPPRESS)
    parser.add_argument("name", nargs="?", choices=NAMES, metavar="NAME", help=argparse.SUPPRESS)
    return parser


def _run(command: list[str], keep: Path | None) -> int:
    # Storm's Supervisor runs ps and kill to manage its workers.
    if missing := [program for program in ("java", "redis-server", "ps", "kill") if not shutil.which(program)]:
        raise SandboxError(f"not on PATH: {', '.join(missing)} (install Java 17, Redis and procps)")
    libraries = jars.fetch()
    folder = state.claim(keep)

    def clean_up() -> None:
        if keep is None:
            shutil.rmtree(folder, ignore_errors=True)

    try:
        return namespaces.run(lambda signals: session.run(command, folder, libraries, signals), clean_up)
    finally:
        clean_up()
