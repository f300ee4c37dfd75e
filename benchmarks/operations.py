"""Every operation on a site that is in use, by each interface, at one size and at ten times it.

python benchmarks/operations.py SHARED MODELS [VISITS...]

Within tools/sandbox it measures a cluster, and otherwise SQLite. The sites are synthetic: see furnishing.py.
A page is the requests that the console makes for it, and its server runs in this process.
"""

import gc
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx2
from filling import fill
from furnishing import CAMERA_SETTINGS, GATE, LIST, furnish

from facestream import Site
from facestream.accounts import accounts
from facestream.session.audit_reading import read_audit
from facestream.starting import collect_garbage_rarely
from facestream.store.hbase.tables import Tables
from facestream.times import DAY, HOUR, wall_clock
from facestream.web.server import Server

ON_A_CLUSTER = "SANDBOX_DIR" in os.environ
SIZES = (10_000, 100_000) if ON_A_CLUSTER else (100_000, 1_000_000)
# A quick call is made so often, or for so long, and the median is taken.
MOST_CALLS = 5
MOST_SECONDS = 1


class Subjects:
    """Whom and what the operations are about. Those that change somebody get a fresh person each time."""

    def __init__(self, site: Site, shared: Path, scratch: Path) -> None:
        regulars = [row.person for row in site.report(flagged=True, limit=300).people if not row.mark]
        self.person = regulars.pop(0)
        self.day = datetime.now(UTC).date() - timedelta(days=1)
        self.document = site.gates.records(GATE, self.day)[0].document
        self.photo = min((shared / "data/faces").glob("*/*"))
        self._scratch = scratch
        # People who were seen once, and far enough apart that a merge leaves two visits.
        store = site._opened.session.store
        hours = range(wall_clock() - 10 * DAY, wall_clock() - 3 * DAY, HOUR)
        people = [person for hour in hours for person in store.people_seen(hour, hour + HOUR, 1)]
        self._others = (own.person for own in store.timelines_of(people) if len(own.presences) == 1)

    @property
    def other(self) -> str:
        return next(self._others)

    @property
    def new_path(self) -> Path:
        return self._scratch / str(time.monotonic_ns())

    def __getitem__(self, name: str) -> object:
        return getattr(self, name)


class Operation(NamedTuple):
    """Names in braces are those of `Subjects`."""

    name: str
    python: Callable[[Site, Subjects], object] | None = None
    command: str | None = None
    requests: tuple[str | tuple[str, str, dict | None], ...] = ()
    """Each is a path to get, or a method, a path and a JSON body."""
    loads: bool = False
    """Its first call on an open site loads an index or the models, and is not timed. A command pays that each time."""


def merge_and_split(site: Site, of: Subjects) -> None:
    other = of.other
    visit = site.person(other).visits[0].id
    site.split(site.merge(of.other, other).person, visit)


def add_and_remove(site: Site, of: Subjects) -> None:
    (added,) = site.watchlists.add(LIST, "One more", of.photo).enrolled
    site.watchlists.remove(LIST, added.id)


PERSON = "/api/people/{person}"
OPERATIONS = [
    Operation("any page", command="--version", requests=("/api/site",)),
    Operation("live", requests=("/api/live", "/api/cameras")),
    Operation("report, 30", lambda site, of: site.report(limit=30), "report", ("/api/people",)),
    Operation(
        "flagged, 30",
        lambda site, of: site.report(flagged=True, limit=30),
        "report --flagged",
        ("/api/people?show=flagged",),
    ),
    Operation(
        "flagged, all",
        lambda site, of: site.report(flagged=True),
        "report --flagged --format csv",
        ("/api/people.csv?show=flagged",),
    ),
    Operation("marked", requests=("/api/people?show=staff",)),
    Operation("report as HTML, 30", lambda site, of: site.report_html(limit=30), "report --format html --limit 30"),
    Operation(
        "morning list",
        lambda site, of: site.day_list(of.day, flagged=True),
        "report --day {day} --flagged",
        ("/api/days/{day}/flagged",),
    ),
    Operation("a day's people, 30", lambda site, of: site.day_list(of.day, limit=30), "report --day {day}"),
    Operation("totals", requests=("/api/totals", "/api/cameras")),
    Operation("metrics", requests=("/metrics",)),
    Operation(
        "person",
        lambda site, of: site.person(of.person),
        "person {person}",
        (PERSON, f"{PERSON}/duplicates", f"{PERSON}/gate-records"),
        loads=True,
    ),
    Operation(
        "search",
        lambda site, of: site.search(of.photo),
        "search {photo}",
        (("POST", "/api/search", None),),
        loads=True,
    ),
    Operation(
        "mark",
        lambda site, of: site.mark(of.other, "staff"),
        "mark {other} staff",
        (("PUT", "/api/people/{other}/mark", {"kind": "staff"}),),
    ),
    Operation(
        "note",
        lambda site, of: site.cases.note(of.other, "Seen"),
        "note {other} Seen",
        (("POST", "/api/people/{other}/notes", {"text": "Seen"}),),
    ),
    Operation(
        "merge",
        lambda site, of: site.merge(of.other, of.other),
        "merge {other} {other} --yes",
        (("POST", "/api/people/{other}/merge", {"other": "{other}"}),),
    ),
    Operation("merge and split", merge_and_split),
    Operation(
        "erase",
        lambda site, of: site.erase(of.other),
        "erase {other} --yes",
        (("DELETE", "/api/people/{other}", None),),
    ),
    Operation("held cases", lambda site, of: site.cases.holds(), "holds", ("/api/cases",)),
    Operation(
        "case file",
        lambda site, of: site.cases.save(of.person, of.new_path, frames=False),
        "case {person} --out {new_path} --no-frames",
        (f"{PERSON}/case.zip?frames=false",),
    ),
    Operation("alerts", lambda site, of: site.alerts(), "alerts", ("/api/alerts",)),
    Operation(
        "listings",
        lambda site, of: site.watchlists.entries(LIST),
        f"watchlist list {LIST}",
        ("/api/watchlists", f"/api/watchlists/{LIST}/entries"),
    ),
    Operation(
        "add a listing",
        lambda site, of: site.watchlists.add(LIST, "Another", of.photo),
        f"watchlist add {LIST} Another {{photo}}",
        loads=True,
    ),
    Operation("add and remove one", add_and_remove),
    Operation("gates' checks", lambda site, of: site.gates.checks(), "gates checks", ("/api/gates/checks",)),
    Operation(
        "a gate's day",
        lambda site, of: site.gates.records(GATE, of.day),
        f"gates records {GATE} --day {{day}}",
        (f"/api/gates/records?gate={GATE}&day={{day}}",),
    ),
    Operation(
        "a document",
        lambda site, of: site.gates.find(of.document),
        "gates find {document}",
        (("POST", "/api/gates/find", {"document": "{document}"}),),
    ),
    Operation("cameras", lambda site, of: site.cameras.health(), "cameras", ("/api/cameras/health",)),
    Operation("audit log", lambda site, of: read_audit(site._opened.session, 50), "audit", ("/api/audit",)),
    Operation(
        "audit log of a person",
        lambda site, of: read_audit(site._opened.session, 50, person=of.other),
        "audit --person {other}",
        ("/api/audit?person={other}",),
    ),
    Operation("retention, the preview", lambda site, of: site.set_retention(14, dry_run=True), "retention 15"),
    Operation("doctor", lambda site, of: site.doctor(), "doctor"),
    Operation("doctor, thorough", lambda site, of: site.doctor(thorough=True)),
    Operation("export", lambda site, of: sum(1 for _ in site.export()), "export"),
    Operation("backup", lambda site, of: site.backup(of.new_path), "backup {new_path}"),
]


class Cost(NamedTuple):
    processor_seconds: float
    """Of this process and of the commands that it runs, and not of a cluster's servers."""
    seconds: float
    round_trips: int
    """From this process to HBase."""

    def __str__(self) -> str:
        trips = f", {self.round_trips:,} round trips" if self.round_trips else ""
        on_a_cluster = f" ({1e3 * self.seconds:,.0f} ms in all{trips})"
        return f"{1e3 * self.processor_seconds:,.0f} ms{on_a_cluster if ON_A_CLUSTER else ''}"


class Meter:
    def __init__(self) -> None:
        self._round_trips = 0
        call = Tables._call

        def counted(*arguments: object) -> object:
            self._round_trips += 1
            return call(*arguments)

        Tables._call = counted

    def median_cost(self, call: Callable[[], object]) -> Cost:
        costs: list[Cost] = []
        while len(costs) < MOST_CALLS and sum(cost.seconds for cost in costs) < MOST_SECONDS:
            before = self._reading()
            call()
            costs.append(Cost(*(now - then for now, then in zip(self._reading(), before, strict=True))))
        return sorted(costs)[(len(costs) - 1) // 2]

    def _reading(self) -> Cost:
        times = os.times()
        used = time.process_time() + times.children_user + times.children_system
        return Cost(used, time.perf_counter(), self._round_trips)


def run_command(site: Site, command: str, of: Subjects) -> None:
    settings = site.settings
    environment = {"FACESTREAM_DATA": settings.data, "FACESTREAM_SITE": settings.site}
    environment["FACESTREAM_MODELS"] = settings.models
    arguments = [sys.executable, "-m", "facestream", *shlex.split(command.format_map(of))]
    done = subprocess.run(arguments, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    # These two exit with 1 for what they find.
    if done.returncode and (done.stderr or command not in ("doctor", "cameras")):
        sys.exit(f"{command}: {done.stderr.decode()}")


def send(client: httpx2.Client, operation: Operation, of: Subjects) -> None:
    for request in operation.requests:
        method, path, body = ("GET", request, None) if isinstance(request, str) else request
        json = body and {name: value.format_map(of) for name, value in body.items()}
        files = {"photo": of.photo.read_bytes()} if path == "/api/search" else None
        client.request(method, path.format_map(of), json=json, files=files).raise_for_status()


@contextmanager
def client_of(site: Site) -> Iterator[httpx2.Client]:
    """Of a server that has had time to weigh the flags."""
    session = site._opened.session
    account = f"admin-{time.monotonic_ns()}"
    accounts.add_account(session, account, accounts.Role.ADMIN, "only for measuring")
    headers = {"Authorization": f"Bearer {accounts.add_token(session, account, 'benchmark')[1]}"}
    settings = site.settings.model_copy(update={"web": site.settings.web.model_copy(update={"port": 0})})
    # As `serve` does.
    collect_garbage_rarely()
    with Server(settings) as server, httpx2.Client(base_url=server.url, headers=headers, trust_env=False) as client:
        client.timeout = httpx2.Timeout(600)
        client.get("/api/totals").raise_for_status()
        while server._service.roster._filled is None:
            time.sleep(0.1)
        yield client


def measure(site: Site, shared: Path, operations: list[Operation], interfaces=("Python", "command", "page")) -> dict:
    """Return the costs by operation and interface, and print each as it comes."""
    costs = {}

    def note(operation: Operation, interface: str, call: Callable[[], object]) -> None:
        if operation.loads and interface != "command":
            call()
        costs[operation.name, interface] = cost = meter.median_cost(call)
        print(f"  {operation.name}, {interface}: {cost}", file=sys.stderr, flush=True)

    meter = Meter()
    # A cluster has its own means of backing up.
    operations = [operation for operation in operations if not (ON_A_CLUSTER and operation.name == "backup")]
    with TemporaryDirectory() as scratch:
        of = Subjects(site, shared, Path(scratch))
        for operation in operations:
            if operation.python and "Python" in interfaces:
                note(operation, "Python", partial(operation.python, site, of))
        for operation in operations:
            if operation.command and "command" in interfaces:
                note(operation, "command", partial(run_command, site, operation.command, of))
        if "page" in interfaces:
            with client_of(site) as client:
                for operation in filter(lambda operation: operation.requests, operations):
                    note(operation, "page", partial(send, client, operation, of))
    return costs


def main(shared: str, models: str, *sizes: str) -> None:
    by_size = {}
    usual = gc.get_threshold()
    for visits in list(map(int, sizes)) or SIZES:
        settings = {"models": models, "site": f"visits{visits}", "cameras": CAMERA_SETTINGS, "timezone": "UTC"}
        with TemporaryDirectory() as data, Site(data, **settings) as site:
            fill(site, visits)
            furnish(site, visits)
            by_size[visits] = measure(site, Path(shared), OPERATIONS)
        # The next size begins as a program of the user's would.
        gc.unfreeze()
        gc.set_threshold(*usual)
    print(f"Processor time at {' and '.join(f'{visits:,}' for visits in by_size)} visits:")
    for operation in OPERATIONS:
        for key in ((operation.name, interface) for interface in ("Python", "command", "page")):
            if costs := [str(own[key]) for own in by_size.values() if key in own]:
                print(f"{', '.join(key)}: {'; '.join(costs)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
