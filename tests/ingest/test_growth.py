"""A recording that was caught at several lengths is counted once, whatever its files are called."""

import shutil

import av
import numpy as np
import pytest
from filming import film, frames, visits
from releases import as_the_first_release_left_it

from facestream import Site
from facestream.demo.film import write_video

NAME = "20250303T120000Z"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, faces):
    """s5 passes in the first half, and s6 in the second."""
    folder = tmp_path_factory.mktemp("growth")
    walks = [(faces["s5"][0], 0, 0, 2), (faces["s6"][0], 1, 4, 6)]
    return {kind: film(folder / f"whole.{kind}", walks).read_bytes() for kind in ("ts", "mkv")}


def save(path, content, share=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content[: int(len(content) * share)])
    return path


def statuses(result):
    return {file.path.parent.name: str(file.status) for file in result.files}


@pytest.mark.parametrize("kind", ["ts", "mkv"])
def test_a_recording_that_grew_and_was_moved_is_counted_on(site, tmp_path, recorded, kind):
    short = save(tmp_path / f"gate/{NAME}.part.{kind}", recorded[kind], 0.5)
    site.run(short)
    before = [sighting.id for sighting in site.export()]
    short.unlink()
    whole = save(tmp_path / f"archive/done.{kind}", recorded[kind])
    (file,) = site.run(whole).files
    assert (file.status, file.camera, f"{file.start:%H:%M:%S}", visits(site)) == ("resumed", "gate", "12:00:00", [1, 1])
    assert [sighting.id for sighting in site.export()][: len(before)] == before
    assert {sighting.file for sighting in site.export()} == {str(whole)}


def test_a_shorter_copy_adds_nothing_in_the_same_run_or_after_the_long_one_has_gone(site, tmp_path, recorded):
    for folder, share in (("a", 0.4), ("b", 1), ("c", 0.7)):
        save(tmp_path / f"in/{folder}/{NAME}.ts", recorded["ts"], share)
    assert statuses(site.run(tmp_path / "in")) == {"a": "copy", "b": "new", "c": "copy"}
    before = list(site.export())
    shutil.rmtree(tmp_path / "in")
    assert statuses(site.run(save(tmp_path / "d/copy.ts", recorded["ts"], 0.6))) == {"d": "already counted"}
    assert "only the beginning" in site.run(tmp_path / "d", redo=True).failed[0].note
    assert (visits(site), list(site.export())) == ([1, 1], before)


def test_a_recording_counted_before_there_was_an_index_is_found_too(tmp_path, models, recorded):
    with Site(tmp_path / "data", models=models, workers=1) as site:
        site.run(short := save(tmp_path / f"gate/{NAME}.ts", recorded["ts"], 0.5))
    short.unlink()
    as_the_first_release_left_it(tmp_path / "data")
    with Site(tmp_path / "data", models=models, workers=1) as site:
        assert statuses(site.run(save(tmp_path / "archive/done.ts", recorded["ts"]))) == {"archive": "resumed"}
        assert visits(site) == [1, 1]


def titled(path, faces, who):
    """Three seconds of one still picture, and then perhaps somebody. Each frame is a packet by itself."""
    title = np.zeros((448, 800, 3), np.uint8)
    title[200:240, 100:700] = 255
    walk = list(frames([(faces[who][0], 0, 0, 1)], 1)) if who else []
    path.parent.mkdir(exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream(
            "mjpeg", 15, {"qmin": "3", "qmax": "3"}, width=800, height=448, pix_fmt="yuvj420p"
        )
        for image in [title] * 45 + walk:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
    return path


@pytest.mark.parametrize("runs", [[[0], [1], [2]], [[1], [2], [0]], [[0, 1, 2]]], ids=str)
def test_recordings_that_only_begin_alike_stay_apart(site, tmp_path, faces, runs):
    paths = [titled(tmp_path / f"gate/20250303T1{n}0000Z.avi", faces, who) for n, who in enumerate([None, "s5", "s6"])]
    results = [file.status for run in runs for file in site.run([paths[n] for n in run]).files]
    assert results == ["new"] * 3
    assert sorted(row.first_seen.hour for row in site.report().people) == [11, 12]


def test_only_one_of_two_different_files_continues_a_recording(site, tmp_path, faces):
    site.run(titled(tmp_path / f"gate/{NAME}.avi", faces, None))
    rivals = [titled(tmp_path / f"gate/{NAME}-{who}.avi", faces, who) for who in ("s5", "s6")]
    assert [file.status for file in site.run(rivals).files] == ["resumed", "new"]
    assert visits(site) == [1, 1]


def test_a_long_recordings_shorter_copy_is_known_without_reading_other_recordings(site, tmp_path, monkeypatch):
    def noise(path, seed, length):
        write_video(path, np.random.default_rng(seed).integers(0, 255, (length, 32, 32, 3), np.uint8))
        return path

    site.run([noise(tmp_path / f"gate/20250303T1{n}0000Z.ts", n, 900 if n == 0 else 20) for n in range(4)])
    read = []
    store = type(site._opened.session.store)
    for name in ("document", "documents", "documents_at"):
        monkeypatch.setattr(store, name, spying(getattr(store, name), read))
    short = save(tmp_path / "copy/short.ts", (tmp_path / "gate/20250303T100000Z.ts").read_bytes(), 0.8)
    assert statuses(site.run(short, dry_run=True)) == {"copy": "already counted"}
    assert [name in str(read) for name in ("T100000Z", "T110000Z", "T120000Z")] == [True, False, False]


def spying(method, read):
    def spy(*arguments, **options):
        read.append(method(*arguments, **options))
        return read[-1]

    return spy
