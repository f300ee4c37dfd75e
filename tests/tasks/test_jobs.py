"""Jobs that a program or a command runs and waits for."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from filming import Shell
from serving import eventually
from stepping import files_in, has_ended, statuses
from synthetic import Bench

from facestream import FacestreamError, Site
from facestream.events.events import Cursor, events_after
from facestream.features import FEATURES
from facestream.tasks.folder import JobFolder
from facestream.tasks.records import Status
from facestream.tasks.transitions import end
from facestream.times import DAY, wall_clock

PREVIEW = Path(__file__).parents[2] / "conf/graphs/preview.toml"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def shell(site, models):
    return Shell(site.settings.data, models)


@pytest.fixture
def meanwhile(site, steps):
    """Runs a job on another thread, as a second user would."""

    def run(*arguments, out=None, **settings):
        with Site(site.settings.data, **settings) as other:
            return other.tasks.run(*arguments, out=out)

    with ThreadPoolExecutor() as threads:
        yield lambda *arguments, **options: threads.submit(run, *arguments, **options)
        steps.free(*(hold.stem for hold in steps.folder.glob("*.hold")))


def test_the_preview_command_makes_its_outputs_once(shell, silent_clip, out):
    job = json.loads(shell("task", "run", PREVIEW, silent_clip, "--out", out, "--format", "json").stdout)
    assert {Path(name).suffix for name in files_in(out)} == {".mp4", ".jpg", ".vtt", ".gif"}
    assert list(out.iterdir()) == [Path(job["folder"])] == [out / f"clip-{job['id'][:8]}"]
    made = {path: path.stat().st_mtime_ns for path in out.rglob("*")}
    assert f"Its outputs are in {job['folder']}" in shell("task", "run", PREVIEW, silent_clip, "--out", out).stdout
    assert {path: path.stat().st_mtime_ns for path in out.rglob("*")} == made
    assert job["id"] in shell("task", "jobs").stdout


def test_an_output_feeds_the_next_node(site, steps, silent_clip):
    nodes = {"small": {"task": "transcode", "height": 120}, "facts": {"task": "probe"}}
    job = site.tasks.run(steps.file(nodes, "small facts"), silent_clip)
    assert job.media.picture.height != 120
    assert json.loads((job.folder / "facts.json").read_text())["picture"]["height"] == 120


def test_a_node_runs_only_on_the_answer_that_it_waits_for(site, steps, silent_clip):
    graph = steps.file(
        {"ask": {"reply": "no"}, "on_yes": {}, "on_no": {}, "anyway": {}, "later": {}, "both": {}},
        *("ask on_yes yes", "ask on_no no", "ask anyway done", "on_yes later done"),
        *("on_no both done", "on_yes both done"),
    )
    job = site.tasks.run(graph, silent_clip)
    assert job.status == "done"
    assert [name for name, status in statuses(job).items() if status == "skipped"] == ["on_yes", "later", "both"]
    assert files_in(job.folder) == ["anyway.txt", "ask.txt", "on_no.txt"]


def test_a_silent_file_fails_before_any_work_unless_the_node_is_optional(site, steps, silent_clip, out):
    def graph(optional):
        sound = {"task": "audio", "optional": optional}
        nodes = {"first": {}, "mp4": {"task": "transcode"}, "sound": sound, "words": {"task": "subtitles"}}
        return steps.file(nodes, "mp4 sound", "sound words")

    job = site.tasks.run(graph(False), silent_clip, out=out)
    assert (job.status, job.failure.code, job.failure.detail) == ("failed", "no_sound", "sound: its input has no sound")
    assert (steps.runs("first"), list(out.iterdir())) == ([0], [])
    job = site.tasks.run(graph(True), silent_clip, out=out)
    assert statuses(job) == {"first": "done", "mp4": "done", "sound": "skipped", "words": "skipped"}


def test_a_node_that_waits_for_sound_does_not_fail_a_silent_file(site, steps, silent_clip):
    graph = steps.file({"probe": {"task": "probe"}, "sound": {"task": "audio"}}, "probe sound sound")
    assert statuses(site.tasks.run(graph, silent_clip)) == {"probe": "done", "sound": "skipped"}


def test_ready_nodes_run_side_by_side_up_to_the_limit(site, steps, silent_clip, meanwhile, out):
    steps.tell("hold", "a", "b", "c")
    running = meanwhile(steps.file("a b c"), silent_clip, out=out, tasks={"nodes_at_once": 2})
    eventually(lambda: [state.share_done for job in site.tasks.jobs() for state in job.nodes.values()] == [0.5, 0.5, 0])
    assert statuses(site.tasks.jobs()[0]) == {"a": "running", "b": "running", "c": "waiting"}
    assert [name for name in files_in(out) if "/.unfinished" not in name] == []
    steps.free("a")
    steps.started("c")
    steps.free("b", "c")
    assert files_in(running.result().folder) == ["a.txt", "b.txt", "c.txt"]


def test_a_retry_begins_at_the_failed_node(shell, site, steps, silent_clip, out):
    steps.tell("fail", "b")
    graph = steps.file("a b c other", "a b done", "b c done")
    assert "clip.mp4 failed: b: it was told to fail" in shell("task", "run", graph, silent_clip, status=1).stderr
    (job,) = site.tasks.jobs()
    assert statuses(job) == {"a": "done", "b": "failed", "c": "skipped", "other": "done"}
    assert files_in(job.folder) == ["a.txt", "other.txt"]
    steps.free("b")
    graph.write_text("The job has its own copy.")
    shell("task", "retry", job.id)
    assert (steps.runs("a b c other"), site.tasks.job(job.id).attempt) == ([1, 2, 1, 1], 2)
    site.tasks.retry(job.id, afresh=True)
    assert steps.runs("a b c other") == [2, 3, 2, 2]


def test_a_lost_output_and_what_follows_are_made_again_and_a_users_file_stays(site, steps, silent_clip, out):
    graph = steps.file("a b c", "b c yes")
    job = site.tasks.run(graph, silent_clip, out=out)
    (job.folder / "b.txt").unlink()
    (job.folder / "notes").write_text("mine")
    site.tasks.run(graph, silent_clip, out=out)
    assert (steps.runs("a b c"), files_in(job.folder)) == ([1, 2, 2], ["a.txt", "b.txt", "c.txt", "notes"])


def test_two_users_who_submit_the_same_at_once_share_one_run(site, steps, silent_clip, meanwhile, tmp_path):
    steps.tell("hold", "a")
    copy = shutil.copy(silent_clip, tmp_path / "another name.mp4")
    graph = steps.file("a")
    both = [meanwhile(graph, silent_clip), meanwhile(graph, copy)]
    steps.started("a")
    steps.free("a")
    assert [running.result().status for running in both] == ["done", "done"]
    assert (steps.runs("a"), len(site.tasks.jobs())) == ([1], 1)


def test_cancelling_kills_the_running_node_and_leaves_no_part_of_it(site, steps, silent_clip, meanwhile, out):
    steps.tell("hold", "b")
    running = meanwhile(steps.file("a b c", "a b done", "b c done"), silent_clip, out=out)
    process = steps.started("b")
    (job,) = site.tasks.jobs()
    with pytest.raises(FacestreamError, match="under way"):
        site.tasks.retry(job.id)
    site.tasks.cancel(job.id)
    assert statuses(running.result()) == {"a": "done", "b": "cancelled", "c": "cancelled"}
    assert has_ended(process)
    assert [path.name for path in job.folder.iterdir()] == ["a.txt"]
    with pytest.raises(FacestreamError, match="ended already"):
        site.tasks.cancel(job.id)


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, "cancelled"), (signal.SIGKILL, "failed")])
def test_a_command_that_is_stopped_goes_on_when_it_is_run_again(shell, site, steps, silent_clip, out, sent, status):
    steps.tell("hold", "b")
    graph = steps.file("a b", "a b done")
    with shell.start("task", "run", graph, silent_clip, "--out", out) as command:
        process = steps.started("b")
        command.send_signal(sent)
    eventually(lambda: has_ended(process))
    assert [job.status for job in site.tasks.jobs()] == [status]
    steps.free("b")
    job = site.tasks.run(graph, silent_clip, out=out)
    assert (steps.runs("a b"), files_in(job.folder)) == ([1, 2], ["a.txt", "b.txt"])


@pytest.mark.parametrize(
    ("mischief", "code", "said"),
    [
        ("crash", "crashed", "exit status -9"),
        ("fill", "disk_full", "the disk is full"),
        ("escape", "invalid", "a plain file name"),
        ("link", "bug", "not one of the node's outputs"),
        ("bug", "bug", "KeyError: 'oops'"),
    ],
)
def test_a_node_that_goes_wrong_fails_alone_with_its_cause(site, steps, silent_clip, out, mischief, code, said):
    job = site.tasks.run(steps.file({"bad": {"mischief": mischief}, "good": {}}), silent_clip, out=out)
    assert (statuses(job), job.failure.code) == ({"bad": "failed", "good": "done"}, code)
    assert said in job.failure.detail
    assert files_in(out) == [f"{job.folder.name}/good.txt"]


def test_a_job_that_fills_the_disk_of_its_own_record_says_so_and_the_next_one_runs(steps, silent_clip, tmp_path):
    """The disk is a real one of 1 MB, in a mount namespace."""
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=1m disk disk; "$@" hog.toml; "$@" plain.toml'
    steps.file({"a": {"mischief": "hog"}}).rename(tmp_path / "hog.toml")
    steps.file("b").rename(tmp_path / "plain.toml")
    program = f"""if True:
        import sys, facestream
        with facestream.Site("data", tasks={{"folder": "disk"}}) as site:
            job = site.tasks.run(sys.argv[1], {str(silent_clip)!r})
            print(job.status, job.failure and job.failure.code)
            site.tasks.delete(job.id)
    """
    command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", script, "sh", sys.executable, "-c", program]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    if done.stderr.startswith("unshare:"):
        pytest.skip("this needs a mount namespace")
    assert done.stdout == "failed disk_full\ndone None\n", done.stderr


def test_a_file_that_is_no_video_or_has_changed_fails_with_its_cause(site, steps, silent_clip, meanwhile, tmp_path):
    playlist = tmp_path / "list.mp4"
    playlist.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{silent_clip}\n#EXT-X-ENDLIST\n")
    assert site.tasks.run(steps.file("a"), playlist).failure.code == "not_a_video"
    with pytest.raises(FacestreamError, match=r"nothing\.mp4"):
        site.tasks.run(steps.file("a"), tmp_path / "nothing.mp4")
    steps.tell("hold", "a")
    growing = shutil.copy(silent_clip, tmp_path / "growing.mp4")
    running = meanwhile(steps.file("a"), growing)
    steps.started("a")
    with growing.open("ab") as file:
        file.write(b"more")
    steps.free("a")
    assert running.result().failure.code == "file_changed"


@pytest.mark.parametrize("name", ["...mp4", "-rf *\n.mp4", os.fsdecode(b"\xb4\xf3\xcc\xfc.mp4"), "录" * 83 + ".mp4"])
def test_no_files_name_leads_out_of_the_chosen_folder(site, steps, silent_clip, tmp_path, out, name):
    job = site.tasks.run(steps.file("a"), shutil.copy(silent_clip, tmp_path / name), out=out)
    assert (job.status, job.folder.parent, files_in(job.folder)) == ("done", out, ["a.txt"])
    assert not job.folder.name.startswith((".", "-"))


def test_jobs_expire_with_their_outputs_but_not_by_a_wrong_clock_or_from_a_chosen_folder(steps, silent_clip, tmp_path):
    with Bench(tmp_path / "data", now=wall_clock()) as bench:
        kept = bench.tasks.run(steps.file("a"), silent_clip)
        chosen = bench.tasks.run(steps.file("a"), silent_clip, out=tmp_path / "out")
        bench.now += 400 * DAY
        assert bench.tasks.jobs() == []
        with pytest.raises(FacestreamError, match="have expired"):
            bench.tasks.job(kept.id)
        bench.now -= 400 * DAY
        assert len(bench.tasks.jobs()) == 2
    # Also once the settings name another folder.
    with Bench(tmp_path / "data", now=wall_clock(), tasks={"folder": tmp_path / "shared"}) as bench:
        bench.wait(16)
        bench.sweep()
        assert not kept.folder.parent.exists()
        assert b"clip.mp4" not in bench.bytes_on_disk()
    assert files_in(chosen.folder) == ["a.txt"]


def test_a_deleted_job_can_be_submitted_again(shell, site, steps, silent_clip):
    job = site.tasks.run(steps.file("a"), silent_clip)
    shell("task", "delete", job.id, "--yes")
    assert (site.tasks.jobs(), job.folder.exists()) == ([], False)
    assert "there is no job" in shell("task", "jobs", "../..", status=1).stderr
    site.tasks.run(steps.file("a"), silent_clip)
    assert (steps.runs("a"), len(site.tasks.jobs())) == ([2], 1)


def endings_at(site):
    events = events_after(site._opened.session, FEATURES, Cursor(1)).events
    return [event["status"] for event in events if event["type"] == "job"]


def test_a_job_is_deleted_whole_while_its_node_writes(site, steps, silent_clip, meanwhile):
    running = meanwhile(steps.file({"a": {"mischief": "churn"}}), silent_clip)
    eventually(lambda: list(site.settings.data.rglob("1999.txt")))
    site.tasks.delete(site.tasks.jobs()[0].id)
    with pytest.raises(FacestreamError, match="may have been deleted"):
        running.result()
    site.tasks.run(steps.file("b"), silent_clip)
    assert [path.name for path in site.settings.data.rglob("*.txt")] == ["b.txt"]
    assert endings_at(site) == ["cancelled", "done"]


def test_running_afresh_destroys_nothing_that_it_cannot_make_again(site, steps, silent_clip, tmp_path, out):
    clip = shutil.copy(silent_clip, tmp_path / "clip.mp4")
    job = site.tasks.run(steps.file({"a": {"mischief": "folder"}}), clip, out=out)
    (job.folder / "a/notes").write_text("mine")
    assert site.tasks.retry(job.id, afresh=True).status == "done"
    clip.unlink()
    with pytest.raises(FacestreamError, match="the job's file cannot be read"):
        site.tasks.retry(job.id, afresh=True)
    assert files_in(job.folder) == ["a.txt", "a/notes", "a/part.txt"]


def test_a_file_that_is_renamed_while_its_job_waits_is_still_done(site, steps, silent_clip, tmp_path):
    clip = shutil.copy(silent_clip, tmp_path / "part.mp4")
    waiting = site.tasks.submit(steps.file("a"), clip)
    job = site.tasks.run(steps.file("a"), clip.rename(tmp_path / "final.mp4"))
    assert (job.id, job.name, job.status) == (waiting.id, "final.mp4", "done")


def test_two_sites_that_choose_one_folder_keep_apart(site, steps, silent_clip, tmp_path, out):
    with Site(tmp_path / "other") as other:
        folders = {own.tasks.run(steps.file("a"), silent_clip, out=out).folder for own in (site, other)}
    assert len(folders) == 2


def test_an_ending_that_was_cut_off_before_the_job_was_saved_is_not_announced(site, steps, silent_clip):
    waiting = site.tasks.submit(steps.file("a"), silent_clip)
    folder = JobFolder.of(site._opened.session)
    end(folder, folder.read(waiting.id), Status.FAILED)
    site.tasks.run(steps.file("a"), silent_clip)
    assert endings_at(site) == ["done"]


def test_a_folder_of_jobs_that_is_away_stops_no_report(tmp_path, models, caplog):
    with Site(tmp_path, models=models, tasks={"folder": "x" * 300}) as site:
        assert site.report().people == []
    assert "expired jobs cannot be deleted now" in caplog.text
