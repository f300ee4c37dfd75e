import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from filming import film, visits
from tasking import run_task
from transcoding import transcode

from facestream import FacestreamError
from facestream.tasks.site_work import counting
from facestream.tasks.stock.count import Count


@pytest.fixture(scope="module")
def clip(tmp_path_factory, faces):
    walks = [(faces["s5"][0], 0, 0, 1.5), (faces["s6"][0], 1, 0, 1.5)]
    return film(tmp_path_factory.mktemp("films") / "clip.mp4", walks)


@pytest.fixture
def saved_as(clip, tmp_path):
    def save(name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(clip, tmp_path / name)

    return save


@pytest.fixture
def count(tmp_path, models):
    def run(path, **template):
        result = run_task(Count(**template), path, tmp_path / "out", data=tmp_path / "data", models=models, workers=1)
        return json.loads((tmp_path / "out/node.json").read_text()), [warning.code for warning in result.warnings]

    return run


def test_a_file_is_counted_once_by_its_folder_and_name(saved_as, count, site):
    path = saved_as("east/20250303T091500Z.mp4")
    report, warnings = count(path)

    assert report == {
        "camera": "east",
        "start": "2025-03-03T09:15:00+00:00",
        "time_from": "name",
        "seconds": 2,
        "already_counted": False,
        "people": 2,
        "visits": 2,
        "sightings": 2,
    }
    assert warnings == []

    again, warnings = count(path, camera="west")
    assert again == report | {"already_counted": True, "time_from": "an earlier run"}
    assert warnings == ["task.count.warning.other_camera"]
    assert visits(site) == [1, 1]


def test_an_upload_is_placed_by_its_name(saved_as, count):
    report, _ = count(saved_as("jobs/20240101120000/upload/gate-1_20250303T091500Z.mp4"))
    assert (report["camera"], report["start"]) == ("gate-1", "2025-03-03T09:15:00+00:00")


def test_an_upload_is_placed_by_the_template_and_its_metadata(clip, count, tmp_path):
    path = tmp_path / "jobs/1/upload/holiday.mp4"
    path.parent.mkdir(parents=True)
    transcode(clip, path, metadata={"creation_time": "2025-03-03T09:15:00Z"})
    report, warnings = count(path, camera="lobby")
    assert (report["camera"], report["start"]) == ("lobby", "2025-03-03T09:15:00+00:00")
    assert warnings == ["task.count.warning.guessed"]


@pytest.mark.parametrize(
    ("name", "camera", "code"),
    [("20250303T091500Z.mp4", None, "upload_without_camera"), ("holiday.mp4", "lobby", "upload_without_time")],
)
def test_an_upload_is_not_placed_by_where_or_when_it_was_stored(saved_as, count, site, name, camera, code):
    with pytest.raises(FacestreamError, match="ame the file like") as raised:
        count(saved_as(f"jobs/1/upload/{name}"), camera=camera)
    assert raised.value.code == code
    assert visits(site) == []


def test_a_time_guessed_from_the_modification_time_is_a_warning(saved_as, count):
    _, warnings = count(saved_as("east/holiday.mp4"))
    assert warnings == ["task.count.warning.modified"]


def test_a_job_waits_for_another_job_however_long_that_takes(saved_as, count, site, monkeypatch):
    monkeypatch.setattr(counting, "_PATIENCE_SECONDS", 0)
    store = site._opened.session.store
    asked = threading.Semaphore(0)
    role = type(store).job_counter_role

    def noting(store):
        asked.release()
        return role(store)

    monkeypatch.setattr(type(store), "job_counter_role", noting)
    with ThreadPoolExecutor(1) as threads:
        with role(store), store.counter_role():
            second = threads.submit(count, saved_as("east/20250303T091500Z.mp4"))
            assert asked.acquire(timeout=300)
            assert asked.acquire(timeout=300)
            assert not second.done()
        report, _ = second.result()
    assert report["people"] == 2


def test_it_fails_with_the_cause_while_a_run_is_counting(saved_as, count, site, monkeypatch):
    monkeypatch.setattr(counting, "_PATIENCE_SECONDS", 0.6)
    with site._opened.client.counting(), pytest.raises(FacestreamError, match="Retry the job") as raised:
        count(saved_as("east/20250303T091500Z.mp4"))
    assert raised.value.code == "count_running"
