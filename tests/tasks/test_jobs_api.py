"""Graphs and jobs through a real server, with its own worker."""

import io
import shutil
import zipfile

import pytest
from receiving import SECRET, receiving, taken
from serving import Served, eventually, read
from stepping import files_in
from synthetic import Bench

from facestream import FacestreamError
from facestream.session.audit import AUDIT_LOG
from facestream.settings import load_settings
from facestream.tasks.places import queue_file
from facestream.times import wall_clock


@pytest.fixture
def open_here(tmp_path):
    return lambda **settings: Bench(tmp_path / "data", now=wall_clock(), **settings)


def upload(api, graph, content, name="clip.mp4"):
    return api.post("/api/jobs", params={"graph": graph, "name": name}, content=content)


def ended(api, job):
    return eventually(lambda: (found := read(api, f"/api/jobs/{job['id']}"))["ended"] and found)


def test_a_graph_is_checked_when_it_is_saved_and_nobody_overwrites_a_colleague(served, steps):
    wei = served.api("officer")
    li = served.api("admin")
    refusal = wei.put("/api/graphs/Daily", json=steps.graph("a b", "a b done", "b a done"))
    assert (refusal.status_code, refusal.json()["code"]) == (422, "bad_graph")
    assert [fault["code"] for fault in refusal.json()["faults"]] == ["graph.fault.cycle"]
    assert wei.put("/api/graphs/Daily", json=steps.graph("a")).json()["version"] == 1
    assert li.put("/api/graphs/daily", json=steps.graph("b")).json()["code"] == "name_taken"
    assert li.put("/api/graphs/Daily?version=1", json=steps.graph("b")).json()["version"] == 2
    assert wei.put("/api/graphs/Daily?version=1", json=steps.graph("c")).json()["code"] == "stale"
    assert wei.delete("/api/graphs/Daily?version=1").json()["code"] == "stale"
    saved = read(wei, "/api/graphs/Daily")
    assert (list(saved["graph"]["nodes"]), saved["saved_by"]) == (["b"], "admin")
    assert wei.post("/api/graph-files", content=wei.get("/api/graphs/Daily/toml").content).json() == saved["graph"]
    assert wei.delete("/api/graphs/Daily?version=2").status_code == 204
    assert read(wei, "/api/graphs")["saved"] == []
    li.put("/api/graphs/Daily", json=steps.graph("b")).raise_for_status()
    assert wei.put("/api/graphs/Daily?version=1", json=steps.graph("c")).json()["code"] == "stale"


def test_odd_input_is_refused_and_starts_nothing(served):
    api = served.api("officer")
    half_a_letter = b'{"nodes": {"a": {"task": "\\ud800"}}}'
    as_json = {"Content-Type": "application/json"}
    assert api.post("/api/graph-checks", content=half_a_letter, headers=as_json).status_code == 422
    graph = api.post("/api/graph-files", content=b'[nodes.a]\ntask = "cover"\ntime = nan').json()
    assert len(api.post("/api/graph-checks", json=graph).json()["faults"]) == 1
    for name in ("a\0.mp4", "..", "", "长" * 100):
        assert upload(api, "preview", b"video", name).json()["code"] == "bad_file_name"
    assert upload(api, "conf/graphs/preview.toml", b"video").json()["code"] == "no_graph"
    assert read(api, "/api/jobs")["jobs"] == []


def test_a_waiting_job_is_queued_again_if_the_queue_is_a_new_one(open_here, steps, silent_clip):
    with open_here() as bench:
        job = bench.tasks.submit(steps.file("a"), silent_clip)
        queue_file(bench.settings).write_bytes(b"")
        with Served(bench):
            eventually(lambda: bench.tasks.job(job.id).status == "done")


def test_an_upload_runs_once_on_its_own_version_and_one_callback_says_how_it_ended(open_here, steps, silent_clip):
    with (
        open_here() as bench,
        receiving([]) as (url, received),
        Served(bench, webhooks=[{"url": url, "secret": SECRET}]) as served,
    ):
        api = served.api("officer")
        api.put("/api/graphs/two", json=steps.graph({"a": {}, "b": {"suffix": ".html"}}, "a b yes")).raise_for_status()
        steps.tell("hold", "a")
        bad = upload(api, "two", b"not a video").json()
        first = upload(api, "two", silent_clip.read_bytes(), "..\\..\\../会议 1.mp4")
        again = upload(api, "two", silent_clip.read_bytes())
        assert (first.status_code, again.status_code, again.json()["id"]) == (202, 200, first.json()["id"])
        steps.started("a")
        api.put("/api/graphs/two?version=1", json=steps.graph("c")).raise_for_status()
        steps.free("a")
        job = ended(api, first.json())
        assert (job["status"], job["name"], job["graph_version"]) == ("done", "会议 1.mp4", 1)
        assert steps.runs("a b c") == [1, 1, 0]
        assert ended(api, bad)["failure"]["code"] == "not_a_video"

        at = f"/api/jobs/{job['id']}"
        assert api.get(f"{at}/outputs/a.txt", headers={"Range": "bytes=1-6"}).text == "script"
        page = api.get(f"{at}/outputs/b.html")
        assert page.headers["Content-Type"] == "application/octet-stream"
        assert page.headers["Content-Disposition"] == "attachment; filename*=utf-8''%E4%BC%9A%E8%AE%AE%201-b.html"
        assert zipfile.ZipFile(io.BytesIO(api.get(f"{at}/nodes/a/zip").content)).read("a.txt") == b"<script>a</script>"
        assert read(api, f"{at}/nodes/a/score") == {"score": None}
        for path in ("..%2Fjob.json", "..%2Fupload%2F会议 1.mp4", "%2Fetc%2Fhostname"):
            assert api.get(f"{at}/outputs/{path}").json()["code"] == "no_output"
        output = bench.tasks.job(job["id"]).folder / "a.txt"
        output.unlink()
        output.symlink_to(silent_clip)
        assert api.get(f"{at}/outputs/a.txt").json()["code"] == "no_output"

        newest = read(api, "/api/jobs", limit=1)
        rest = read(api, "/api/jobs", older=newest["older"])
        assert {own["id"] for own in (*newest["jobs"], *rest["jobs"])} == {job["id"], bad["id"]}
        assert api.delete(at).status_code == 204
        assert silent_clip.read_bytes()[-200:] not in bench.bytes_on_disk()
        eventually(lambda: len(taken(received)) >= 2)
        actions = {(entry.account, entry.action) for entry in AUDIT_LOG.scan(bench.store).values()}
    told = [(event["job"], event["status"], event["cause"], event["answers"]) for event in taken(received)]
    assert told == [(bad["id"], "failed", "not_a_video", {}), (job["id"], "done", None, {"a": "yes", "b": "yes"})]
    expected = ("save graph", "submit job", "view output", "download output", "delete job")
    assert {("officer", action) for action in expected} <= actions


def test_a_job_outlives_its_server_and_can_be_cancelled_and_retried(open_here, steps, silent_clip):
    steps.tell("hold", "b")
    with open_here() as bench:
        bench.tasks.save("two", steps.file("a b", "a b done"))
        with Served(bench) as served:
            job = upload(served.api("officer"), "two", silent_clip.read_bytes()).json()
            steps.started("b")
        assert "No worker is running, with 1 job" in " ".join(finding.text for finding in bench.doctor().findings)
        with Served(bench) as served:
            api = served.api("officer")
            steps.started("b", times=2)
            assert api.post(f"/api/jobs/{job['id']}/cancel").json()["status"] == "cancelled"
            steps.free("b")
            assert api.post(f"/api/jobs/{job['id']}/retry").json()["attempt"] == 2
            assert ended(api, job)["status"] == "done"
            assert steps.runs("a b") == [1, 3]
            eventually(lambda: len(read(api, "/api/events", after="1-0")["events"]) == 2)
            events = read(api, "/api/events", after="1-0")["events"]
    assert [(event["attempt"], event["status"]) for event in events] == [(1, "cancelled"), (2, "done")]


def test_a_watched_folder_starts_one_job_for_each_file_for_good(open_here, steps, silent_clip, hall, tmp_path):
    inbox = tmp_path / "inbox"
    watch = [{"folder": inbox, "graph": str(steps.file("a")), "out": tmp_path / "out"}]
    with open_here(tasks={"watch": watch}) as bench:

        def done():
            return [job for job in bench.tasks.jobs() if job.status == "done"]

        with Served(bench):
            assert "it is not a folder" in " ".join(finding.text for finding in bench.doctor().findings)
            inbox.mkdir()
            shutil.copy(silent_clip, inbox / "first.mp4")
            (job,) = eventually(done)
        assert files_in(tmp_path / "out") == [f"first-{job.id[:8]}/a.txt"]
        bench.tasks.delete(job.id)
        shutil.copy(min(hall.glob("*/*")), inbox / "second.mp4")
        with Served(bench):
            eventually(done)
        assert [job.name for job in bench.tasks.jobs()] == ["second.mp4"]


@pytest.mark.parametrize(
    ("tasks", "said"),
    [
        ({"watch": [{"folder": "in", "graph": "preview", "out": "in/done"}]}, "every output would start another job"),
        ({"database": "mysql://u:hunter2@host/db"}, "must be a Postgres address"),
        ({"nodes_at_one": 2}, "the nearest is 'tasks.nodes_at_once'"),
    ],
)
def test_a_wrong_setting_is_named_without_its_password(tasks, said):
    with pytest.raises(FacestreamError, match=said) as refusal:
        load_settings(tasks=tasks)
    assert "hunter2" not in str(refusal.value)
