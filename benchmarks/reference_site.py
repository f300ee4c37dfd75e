"""The reference site on one machine: 15 days of synthetic visits in SQLite, at a tenth of its size and whole.

python benchmarks/reference_site.py SHARED MODELS [VISITS...]

Each store is built in bulk under .cache/reference, measured in a process of its own, and deleted. The whole takes 7 GB.
"""

import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from filling import fill
from peak import carry_peak, delete_peak

from facestream import Site

FOLDER = Path(__file__).parents[1] / ".cache/reference"


def build(data, visits):
    with Site(data) as site:
        fill(site, visits)


def timed(call, times=1):
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - began)
    return median(seconds)


def measure(data, visits, shared, models):
    with Site(data, models=models) as site:
        people = site._opened.session.store.count_people()
        loading, rate, matched = carry_peak(site, visits)
        deleted = delete_peak(site)
        photo, top = min((shared / "data/faces").glob("*/*")), site.report(limit=100).people[0]
        first_search = timed(lambda: site.search(photo))
        calls = (lambda: site.report(limit=100), lambda: site.person(top.person), lambda: site.search(photo))
        report, person, search = (1e3 * timed(call, 5) for call in calls)
    size = sum(path.stat().st_size for path in data.rglob("*") if path.is_file())
    print(
        f"{visits:,} visits of {people:,} people, {size / 1e9:.1f} GB: the index loads in {loading:.1f} s; "
        f"{rate:.0f} sightings a second stored, {deleted:.0f} deleted; {matched:.1%} of arrivals were matched; "
        f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB; report {report:.0f} ms, "
        f"person ({top.visits} visits) {person:.0f} ms, search {search:.0f} ms (the first {first_search:.1f} s)"
    )


def main(shared, models, *sizes):
    if sizes[:1] in (("build",), ("measure",)):
        data, visits = FOLDER / sizes[1], int(sizes[1])
        return build(data, visits) if sizes[0] == "build" else measure(data, visits, Path(shared), models)
    for visits in sizes or ("600000", "6000000"):
        shutil.rmtree(FOLDER / visits, ignore_errors=True)
        for step in ("build", "measure"):
            subprocess.run([sys.executable, __file__, shared, models, step, visits], check=True)
        shutil.rmtree(FOLDER / visits)
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
