import av
import cv2
import numpy as np
import pytest
from tasking import run_task
from transcoding import transcode

from facestream import FacestreamError, Recognizer, Site
from facestream.demo.film import FRAME_RATE, write_video
from facestream.inference.local import LocalModelRunner
from facestream.sources.video import open_video
from facestream.tasks.blurring.finding import LIKELY, FaceFinder
from facestream.tasks.stock.blur import Blur

WIDTH = 480
HEIGHT = 288


def frame_with(*heads):
    """Each head is a photo, its scale, and where its middle is. A later one lies over an earlier."""
    frame = np.full((HEIGHT, WIDTH, 3), (60, 90, 70), np.uint8)
    for photo, scale, x, y in heads:
        head = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        shift = np.float32([[1, 0, x - head.shape[1] // 2], [0, 1, y - head.shape[0] // 2]])
        cv2.warpAffine(head, shift, (WIDTH, HEIGHT), frame, borderMode=cv2.BORDER_TRANSPARENT)
    return frame


def frames_in(path):
    with open_video(path) as video:
        return [video.converter.upright(frame) for _, frame in video.pictures()]


def blurred(frames, folder, template=None, **settings):
    write_video(folder / "in.mp4", frames)
    result = run_task(template or Blur(), folder / "in.mp4", folder, **settings)
    return frames_in(folder / "node.mp4"), result


def is_flat(frame, x, y, reach):
    """Whether nothing is left around a point."""
    around = frame[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach]
    return np.abs(around.astype(int) - 128).max() <= 12


@pytest.fixture(scope="module")
def recognizer(models):
    with Recognizer(models=models, mirror=False) as opened:
        yield opened


@pytest.fixture(scope="module")
def who_is_in(recognizer, portraits):
    known = {who: recognizer.faces(portraits / who / f"{who}_0001.png")[0].vector for who in ("s5", "s6", "s10")}

    def names(frame):
        found = recognizer.faces(frame[..., ::-1])
        # Well under any list's threshold.
        return {who for who, vector in known.items() for face in found if face.vector @ vector > 0.33}

    return names


@pytest.fixture(scope="module")
def place(tmp_path_factory, models, portraits):
    """Settings for a site whose list `hosts` has s5."""
    settings = {"data": tmp_path_factory.mktemp("data"), "models": models, "workers": 1}
    with Site(**settings) as site:
        site.watchlists.add("hosts", "Ann", portraits / "s5/s5_0001.png")
    return settings


def test_nobody_is_found_in_any_frame(faces, who_is_in, recognizer, models, tmp_path):
    walks = [
        frame_with((faces["s5"][1], 0.9 + n / 30, 90 + 4 * n, 140), (faces["s6"][1], 1, 400, 70 + 8 * n))
        for n in range(18)
    ]
    after, result = blurred(walks, tmp_path, models=models, data=tmp_path / "data")

    assert [who_is_in(frame) for frame in frames_in(tmp_path / "in.mp4")] == [{"s5", "s6"}] * 18
    assert [recognizer.faces(frame[..., ::-1]) for frame in after] == [[]] * 18
    assert result.facts[0].values == {"n": 18, "frames": 18}
    # The rest of the picture stays, and no site is made.
    assert np.abs(after[9][:, 250:290].astype(int) - walks[9][:, 250:290]).max() <= 8
    assert not (tmp_path / "data").exists()


def test_small_turned_cut_and_huge_faces_are_hidden_in_a_single_frame(faces, models, tmp_path):
    photo = faces["s10"][0]
    hard = [
        (photo, 0.3, 100, 100),
        (np.rot90(photo).copy(), 1, 300, 80),
        (np.rot90(photo, 2).copy(), 1, 120, 200),
        (np.rot90(photo, 3).copy(), 1, 380, 220),
        (photo, 1.2, 0, 100),
        (photo, 1.2, 240, HEIGHT - 25),
        (photo, 3.5, 240, 130),
    ]
    # They are too far apart for one's cover to hide the next.
    frames = [frame_with(*heads) for head in hard for heads in ([head], *[[]] * 8)]
    after, _ = blurred(frames, tmp_path, models=models)
    hidden = [is_flat(frame, x, y, round(24 * scale)) for frame, (_, scale, x, y) in zip(after[::9], hard, strict=True)]
    assert hidden == [True] * len(hard)


def test_half_a_face_at_the_side_of_the_frame_is_found_without_the_help_of_other_frames(faces, recipe):
    finder = FaceFinder(LocalModelRunner(recipe), smallest_face=20)
    frames = [frame_with((photos[0], 1.2, WIDTH, 140)) for photos in faces.values()][:14]
    best_scores = [max(face.score for face in finder.faces_in(0, frame)) for frame in frames]
    assert min(best_scores) >= LIKELY


def test_a_listed_person_stays_sharp_and_no_stranger_does(faces, who_is_in, place, tmp_path):
    host = (faces["s5"][1], 1.3, 150, 140)
    passing = [frame_with((faces["s6"][1], 1.3, 400 - 12 * n, 140), host) for n in range(15)]
    # A cut, after which a stranger stands in the very place of the host.
    swapped = [frame_with((faces["s10"][1], 1.3, 150, 140))] * 6
    after, result = blurred(passing + swapped, tmp_path, Blur(keep="hosts"), **place)

    before = [who_is_in(frame) for frame in passing + swapped]
    assert before[:12] == [{"s5", "s6"}] * 12
    assert before[15:] == [{"s10"}] * 6
    found = [who_is_in(frame) for frame in after]
    assert found[:10] == [{"s5"}] * 10
    assert set().union(*found) == {"s5"}
    assert all(is_flat(frame, 400 - 12 * n + 10, 140, 15) for n, frame in enumerate(after[:15]))
    assert all(is_flat(frame, 150, 140, 30) for frame in after[15:])
    assert result.warnings == []


def test_it_warns_when_nobody_on_the_list_was_recognised(faces, place, tmp_path):
    after, result = blurred([frame_with((faces["s6"][1], 1.3, 150, 140))] * 4, tmp_path, Blur(keep="hosts"), **place)
    assert all(is_flat(frame, 150, 140, 30) for frame in after)
    assert [warning.code for warning in result.warnings] == ["task.blur.warning.nobody_kept"]


def test_a_missing_list_fails(place, tmp_path):
    with pytest.raises(FacestreamError, match="no list 'guests'"):
        blurred([frame_with()], tmp_path, Blur(keep="guests"), **place)


def test_a_video_that_is_stored_on_its_side_comes_out_upright(faces, models, tmp_path):
    write_video(tmp_path / "plain.mp4", [frame_with((faces["s5"][1], 1, 100, 80))] * 3)
    transcode(tmp_path / "plain.mp4", tmp_path / "phone.mp4", turn=90)
    run_task(Blur(), tmp_path / "phone.mp4", tmp_path, models=models)

    with av.open(tmp_path / "node.mp4") as output:
        frames = list(output.decode(video=0))
    assert {(frame.width, frame.height, frame.rotation) for frame in frames} == {(WIDTH, HEIGHT, 0)}
    assert all(is_flat(frame.to_ndarray(format="bgr24"), 100, 80, 24) for frame in frames)


def test_the_sound_stays_in_step(models, tmp_path):
    """A flash and a click both come at 0.4 s."""
    rate = 48_000
    samples = np.zeros((1, rate), np.float32)
    samples[0, rate * 2 // 5 :][:2400] = 0.8 * np.sin(np.arange(2400) / 8)
    with av.open(tmp_path / "in.mp4", "w") as source:
        pictures = source.add_stream("libx264", FRAME_RATE, width=64, height=64)
        sound = source.add_stream("aac", rate, layout="mono")
        for n in range(FRAME_RATE):
            source.mux(pictures.encode(av.VideoFrame.from_ndarray(np.full((64, 64, 3), 255 * (n == 6), np.uint8))))
        click = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
        click.sample_rate = rate
        click.pts = 0
        source.mux([*pictures.encode(), *sound.encode(click), *sound.encode()])
    run_task(Blur(), tmp_path / "in.mp4", tmp_path, models=models)

    with av.open(tmp_path / "node.mp4") as output:
        frames = list(output.decode())
    flashes = [own.time for own in frames if isinstance(own, av.VideoFrame) and own.to_ndarray()[0, 0] > 200]
    loud = [own.time for own in frames if isinstance(own, av.AudioFrame) and own.to_ndarray().max() > 0.4]
    assert flashes == pytest.approx([0.4], abs=0.002)
    assert loud[0] == pytest.approx(0.4, abs=0.025)


def test_a_video_that_is_cut_short_is_blurred_with_a_warning(faces, models, tmp_path):
    write_video(tmp_path / "whole.mkv", [frame_with((faces["s5"][n % 10], 1, 100, 80)) for n in range(40)])
    content = (tmp_path / "whole.mkv").read_bytes()
    (tmp_path / "cut.mkv").write_bytes(content[: len(content) // 3])
    result = run_task(Blur(), tmp_path / "cut.mkv", tmp_path, models=models)

    assert "task.blur.warning.damaged" in [warning.code for warning in result.warnings]
    assert {is_flat(frame, 100, 80, 24) for frame in frames_in(tmp_path / "node.mp4")} == {True}


def test_frames_that_would_be_enlarged_past_the_limit_are_refused():
    huge = np.broadcast_to(np.uint8(0), (4320, 7680, 3))
    with pytest.raises(FacestreamError, match="raise smallest_face"):
        FaceFinder(None, smallest_face=10).faces_in(0, huge)
