"""A full disk, workers that die, kills, backups, and the network."""

import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from crashing import outcome, traffic
from filming import HALL_VISITS, Shell, command_line, film, visits
from synthetic import NOON, Bench, at, face, seen

from facestream import FacestreamError
from facestream.inference import worker
from facestream.store.sqlite.crop_files import CropFiles
from facestream.times import MINUTE, SECOND


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"this needs {program}")


FILLING = """
import shutil, sys
from pathlib import Path
from facestream import FacestreamError, Progress, Site
from facestream.writer import commit_loop
from facestream.store.sqlite import store as sqlite

# So that, however fast the machine, something is stored before the disk fills and something after.
commit_loop.COMMIT_SECONDS = 0
disk, models, videos, room = sys.argv[1:]
filler = Path(disk, "filler")

class Filling(Progress):
    def counting(self, done, total):
        if done > 30 and not filler.exists():
            filler.write_bytes(bytes(shutil.disk_usage(disk).free - int(room)))
            # As if the last bytes went between the count's check and its write.
            sqlite._LEAST_FREE *= room != "0"

with Site(disk, models=models) as site:
    try:
        site.run(videos, progress=Filling())
    except FacestreamError as error:
        print(error)
if room == "0":
    filler.unlink()
with Site(disk, models=models) as site:
    print(site.report().total_visits > 0, all(site.crop(own).endswith(b"\\xff\\xd9") for own in site.export()))
    filler.unlink(missing_ok=True)
    site.run(videos)
    print(site.report().total_visits)
"""


@pytest.mark.parametrize("room", [2_200_000, 0], ids=["filled by the count", "filled by another program"])
def test_a_full_disk_stops_the_count_and_the_store_opens_whole(tmp_path, models, busy, room):
    needs("unshare")
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size=16m none {disk} && exec "$@"', "-"]
    done = subprocess.run(
        [*mounted, sys.executable, "-c", FILLING, disk, models, busy / "a", str(room)], capture_output=True, text=True
    )
    said = f"the disk of {disk}/default is full. What was stored is whole; make room, and the same command goes on"
    assert done.stdout.splitlines() == [said, "True True", str(4 * 8)], done.stderr


def dying(recipe, job):
    def observe(slice_, frames, **options):
        if slice_.start == at(NOON) + 14 * SECOND:
            os.abort()
        return worker.observer_for(recipe).observe(slice_, frames, **options)

    return job(observe)


def test_a_slice_that_kills_two_workers_is_set_aside_alone_and_tried_again_next_time(
    site, tmp_path, faces, monkeypatch
):
    walks = [(faces["s5"][0], 0, 10, 14), (faces["s6"][0], 1, 14.2, 15.8), (faces["s10"][0], 2, 16, 19)]
    video = film(tmp_path / "gate/20250303T120000Z.mp4", walks)
    with monkeypatch.context() as patch:
        patch.setattr("facestream.ingest.count.with_observer", dying)
        (failed,) = site.run(video).failed
    assert failed.note.startswith("the stretch from 14 s was set aside: a worker died on it twice")
    assert {sighting.box.x // 200 for sighting in site.export()} == {0, 2}
    assert (site.run(video).failed, visits(site)) == ([], [1, 1, 1])


KILLED = """
import os, random, signal, sys, time
from synthetic import Bench
from crashing import traffic

slices, random, kills, longest = traffic(), random.Random(0), 0, 0.05
while kills < 100:
    # Each child is given a few more slices, so that the kills fall all through the count.
    if not (child := os.fork()):
        with Bench(sys.argv[1]) as bench, bench.opened.client.writer() as writer:
            for observation in slices[: 3 + kills * len(slices) // 100]:
                writer.add(observation)
                writer.commit()
        os._exit(0)
    time.sleep(random.uniform(0, longest))
    os.kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    assert status in (0, signal.SIGKILL), status
    kills += status == signal.SIGKILL
    longest *= 1.06 if status else 0.8
"""


def test_a_hundred_kills_at_random_moments_end_in_the_same_counts(tmp_path):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "killed"], env=environment, check=True)
    with Bench(tmp_path / "killed") as killed, Bench(tmp_path / "unbroken") as unbroken:
        unbroken.feed(*traffic())
        assert len(outcome(killed)) > len(outcome(unbroken)) // 2
        killed.feed(*traffic())
        assert (outcome(killed), killed.report().people) == (outcome(unbroken), unbroken.report().people)


def test_a_backup_of_a_live_store_is_consistent(tmp_path):
    def count():
        with Bench(tmp_path / "data") as bench, bench.opened.client.writer() as writer:
            while not stop.is_set():
                fed.append(at(NOON) + len(fed) * MINUTE)
                writer.add(seen(face(len(fed) % 100, fed[-1])))
                writer.run_housekeeping()

    stop, fed = threading.Event(), []
    with Bench(tmp_path / "data") as bench:
        (thread := threading.Thread(target=count)).start()
        try:
            while len(fed) < 20:
                time.sleep(0.01)
            for n in range(3):
                bench.backup(tmp_path / f"copy{n}")
        finally:
            stop.set()
            thread.join()
        with pytest.raises(FacestreamError, match="already there"):
            bench.backup(tmp_path / "copy0")
        whole = outcome(bench)
    for n in range(3):
        with Bench(tmp_path / f"copy{n}") as copy:
            assert 19 <= len(copied := outcome(copy)) < len(whole)
            assert copied == whole[: len(copied)]
            copy.passes(1, "2025-03-10T00:00:00")
            assert copy.report().people[0].person == whole[0][1]
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "copy0").rglob("*")} == {0}


def test_someone_erased_during_a_backup_is_not_in_it_under_anothers_face(tmp_path, sqlite_bench, monkeypatch):
    def overtaken(crops, folder, copy_to=CropFiles.copy_to):
        if not erased:
            erased.append(bench.erase(bench.report().people[1].person))
            bench.passes(2, "2025-03-05T12:00:00")
        copy_to(crops, folder)

    bench, erased = sqlite_bench, []
    bench.passes(0, "2025-03-03T12:00:00")
    bench.passes(1, "2025-03-04T12:00:00")
    monkeypatch.setattr(CropFiles, "copy_to", overtaken)
    bench.backup(tmp_path / "copy")
    with Bench(tmp_path / "copy") as copy:
        assert [copy.crop(sighting) for sighting in copy.export()] == [face(0, 0).crop, face(2, 0).crop]
        assert face(1, 0).feature.tobytes()[:64] not in copy.bytes_on_disk()


def test_a_whole_run_opens_no_connection_and_its_backup_opens(tmp_path, models, hall):
    needs("strace")
    shell, log = Shell(tmp_path / "data", models), tmp_path / "calls"
    watched = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg,execve", "-o", log]
    subprocess.run([*watched, *command_line("run", hall, *shell.site)], check=True, capture_output=True)
    assert ("import sys; sys.path" in log.read_text(), "AF_INET" in log.read_text()) == (True, False)
    shell("backup", tmp_path / "copy")
    assert Shell(tmp_path / "copy", models).visits() == HALL_VISITS


def test_the_systemd_unit_is_valid(tmp_path):
    needs("systemd-analyze")
    unit = (Path(__file__).parents[2] / "conf/facestream.service").read_text()
    (tmp_path / "facestream.service").write_text(unit.replace("/opt/facestream/bin", str(Path(sys.executable).parent)))
    done = subprocess.run(
        ["systemd-analyze", "verify", tmp_path / "facestream.service"], capture_output=True, text=True
    )
    assert (done.returncode, "facestream.service" in done.stderr) == (0, False), done.stderr
