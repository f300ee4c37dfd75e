"""The reference hall's peak on HBase and HDFS, beside SQLite, with cold caches.

    tools/sandbox -- python benchmarks/hall_on_cluster.py SHARED MODELS VISITS

Both backends get the same synthetic visits and then the same peak. The last line is JSON, in sightings a second.
"""

import json
import os
import sys
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import happybase
import psutil
from filling import fill
from peak import carry_peak, carry_peak_as_bolt, delete_peak
from reference_site import FOLDER, timed

from facestream import Site

QUIET_PERCENT = 15


def empty_page_cache(folder):
    os.sync()
    for path in Path(folder).rglob("*"):
        # HBase deletes files as it goes.
        with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def empty_hbase_caches(settings):
    """Disabling a table writes out what it has in memory, and the sandbox's HBase then drops its cached blocks."""
    address = settings.cluster.hbase
    server = next(p for p in psutil.process_iter(["cmdline"]) if any("HMaster" in word for word in p.info["cmdline"]))
    with closing(happybase.Connection(address.host, address.port, table_prefix=settings.site)) as connection:
        # Twice, since opening a table can begin a compaction of what the filling wrote, which is no part of the peak.
        for _ in range(2):
            while server.cpu_percent(1) > QUIET_PERCENT:
                pass
            for table in connection.tables():
                connection.disable_table(table)
                connection.enable_table(table)
    empty_page_cache(Path(os.environ["SANDBOX_DIR"]) / "data")


def empty_caches(settings):
    if settings.cluster:
        empty_hbase_caches(settings)
    else:
        empty_page_cache(settings.data)


def measure(name, visits, **settings):
    with Site(**settings) as site:
        filling = timed(lambda: fill(site, visits))
    print(f"{name}: filled with {visits:,} visits in {filling:.0f} s", flush=True)
    empty_caches(site.settings)
    with Site(**settings) as site:
        loading, rate, matched = carry_peak(site, visits)
        deleted = delete_peak(site)
    print(f"  the writer starts in {loading:.1f} s; {rate:.0f} sightings a second; {matched:.1%} of arrivals matched")
    print(f"  it deletes {deleted:.0f} sightings a second", flush=True)
    if site.settings.cluster:
        empty_caches(site.settings)
        with Site(**settings) as site:
            print(f"  as the topology's bolt, {carry_peak_as_bolt(site, visits):.0f} sightings a second", flush=True)
    return rate


def main(shared, models, visits):
    on_cluster = {"site": f"hall{uuid4().hex[:8]}", "models": models}
    hbase = measure("HBase and HDFS", int(visits), **on_cluster)
    FOLDER.mkdir(parents=True, exist_ok=True)
    # Not in the system's temporary folder, which may be in memory.
    with TemporaryDirectory(dir=FOLDER) as folder:
        config = Path(folder) / "one-machine.toml"
        config.touch()
        sqlite = measure("SQLite", int(visits), data=folder, config=config, models=models)
    print(f"HBase carries {hbase / sqlite:.2f} of what SQLite does")
    print(json.dumps({"hbase": round(hbase, 1), "sqlite": round(sqlite, 1)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
