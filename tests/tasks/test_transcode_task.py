"""A transcoded video is decoded again, and checked."""

import av
import numpy as np
import pytest
from hdr import write_hdr
from marked_films import (
    RATE,
    beeps_in,
    codes_of,
    flashes_in,
    frames_of,
    is_upright,
    marked,
    number_in,
    write_film,
)
from pydantic import ValidationError
from tasking import run_task, run_tasks

from facestream.errors import FacestreamError
from facestream.sources.video import open_video
from facestream.tasks.media.probing import probe
from facestream.tasks.media.writing import VideoWriter
from facestream.tasks.stock.transcode import Transcode


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    return write_film(tmp_path_factory.mktemp("film") / "film.mp4")


def transcoded(source, **parameters):
    run_task(Transcode(**parameters), source, source.parent / "out")
    return source.parent / "out" / "node.mp4"


def assert_in_step(path, times):
    assert flashes_in(path) == pytest.approx(times, abs=0.002)
    assert beeps_in(path) == pytest.approx(times, abs=0.012)


def textured(number, size, flash):
    noise = np.random.default_rng(number // 5).integers(0, 255, (size[1] // 2, size[0] // 2, 1), np.uint8)
    return noise.repeat(2, 0).repeat(2, 1).repeat(3, 2)


@pytest.mark.parametrize(("codec", "suffix"), [("h264", "mp4"), ("hevc", "mp4"), ("vp9", "webm")])
def test_each_codec_keeps_every_frame_at_its_time(film, tmp_path, codec, suffix):
    assert run_task(Transcode(codec=codec, height=72), film, tmp_path).warnings == []
    output = tmp_path / f"node.{suffix}"
    frames = frames_of(output)
    assert probe(output).picture.codec == codec
    assert [number_in(image) for _, image in frames] == list(range(50))
    assert [time for time, _ in frames] == pytest.approx([number / RATE for number in range(50)], abs=0.002)
    assert frames[0][1].shape == (72, 128, 3)
    assert_in_step(output, [1])


def test_an_mp4_starts_with_its_index_and_tells_nothing_of_its_source(tmp_path):
    metadata = {"location": "+48.8577+002.2950/", "title": "Private title"}
    output = transcoded(write_film(tmp_path / "film.mov", metadata=metadata))
    content = output.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(output) as container:
        assert container.metadata.keys() <= {"major_brand", "minor_version", "compatible_brands", "encoder"}


@pytest.mark.parametrize("stored", [{"turn": 90}, {"turn": 180}, {"turn": 270}, {"squeeze": 2}])
def test_the_output_is_upright_with_square_pixels_and_never_enlarged(tmp_path, stored):
    output = transcoded(write_film(tmp_path / "film.mp4", seconds=0.2, **stored), height=1080)
    picture = probe(output).picture
    assert (picture.size, picture.rotation, picture.pixel_shape) == ((192, 108), 0, 1)
    assert is_upright(frames_of(output)[0][1])


def test_an_odd_size_is_made_even(tmp_path):
    output = transcoded(write_film(tmp_path / "film.mkv", seconds=0.2, size=(191, 107), pix_fmt="yuv444p"))
    assert frames_of(output)[0][1].shape == (106, 190, 3)


@pytest.mark.parametrize(
    "stored",
    [
        {"colorspace": 1, "color_primaries": 1, "color_trc": 1},
        {"colorspace": 6, "color_range": 2},
        {"colorspace": 1, "color_range": 2, "pix_fmt": "yuv422p10le"},
        {"color_primaries": 3, "color_trc": 3},
        {"codec": "libx264rgb", "pix_fmt": "bgr24"},
    ],
)
def test_colours_are_kept_in_the_limited_range(tmp_path, stored):
    output = transcoded(write_film(tmp_path / "film.mkv", seconds=0.2, **stored))
    with av.open(output) as container:
        frame = next(container.decode(video=0))
    assert (frame.format.name, frame.color_range == 2) == ("yuv420p", False)
    assert is_upright(frames_of(output)[0][1], tolerance=5)


@pytest.mark.parametrize("curve", ["pq", "hlg"])
def test_hdr_is_tone_mapped_as_the_reader_does_it(tmp_path, curve):
    source = write_hdr(tmp_path / "film.mp4", [marked(5)] * 2, curve)
    with open_video(source) as video:
        expected = video.converter.upright(next(video.pictures())[1])
    output = transcoded(source)
    assert probe(output).picture.colours.model_dump() == {"matrix": 1, "primaries": 1, "transfer": 1}
    assert np.abs(frames_of(output)[0][1].astype(int) - expected).mean() < 4


def test_an_interlaced_video_loses_its_combs(tmp_path):
    def combed(number, size, flash):
        image = np.zeros((size[1], size[0], 3), np.uint8)
        image[0::2, 16 * number : 16 * number + 8] = 255
        image[1::2, 16 * number + 8 : 16 * number + 16] = 255
        return image

    def combing(path):
        return max(np.abs(np.diff(image.astype(int), axis=0)).mean() for _, image in frames_of(path)[1:-1])

    source = write_film(tmp_path / "film.mp4", seconds=0.4, draw=combed, options={"flags": "+ildct+ilme"})
    output = transcoded(source)
    assert (probe(source).picture.interlaced, probe(output).picture.interlaced) == (True, False)
    assert len(frames_of(output)) == 10
    assert combing(output) < combing(source) / 10


def test_a_variable_frame_rate_stays_in_step(tmp_path):
    numbers = [*range(10), 30, 50, 51, 52, 75, *range(100, 105), 124]
    output = transcoded(write_film(tmp_path / "film.mkv", seconds=5, numbers=numbers, flashes=(2, 4)))
    assert [(round(time * RATE), number_in(image)) for time, image in frames_of(output)] == [(n, n) for n in numbers]
    assert_in_step(output, [2, 4])
    assert probe(output).picture.seconds == pytest.approx(5, abs=0.05)


@pytest.mark.parametrize("codec", ["h264", "hevc"])
@pytest.mark.parametrize("numbers", [[0, 1, 70, 199], [*range(20), 100, 150, 198, 199]])
def test_a_video_that_ends_on_long_frames_states_its_whole_length(tmp_path, numbers, codec):
    output = transcoded(write_film(tmp_path / "film.mkv", numbers=numbers, sound=None), codec=codec)
    assert [number_in(image) for _, image in frames_of(output)] == numbers
    with av.open(output) as container:
        assert container.duration / av.time_base == pytest.approx(8, abs=0.01)


def test_joined_recordings_of_other_sizes_and_rates_stay_in_step(tmp_path):
    first = write_film(tmp_path / "first.ts", sound=(0, 1.4))
    second = write_film(tmp_path / "second.ts", size=(96, 54), numbers=[*range(0, 25, 5), *range(25, 50)], layout="5.1")
    third = write_film(tmp_path / "third.ts", size=(108, 108), flashes=(), seconds=1)
    joined = tmp_path / "joined.ts"
    joined.write_bytes(first.read_bytes() + second.read_bytes() + third.read_bytes())
    output = transcoded(joined)
    assert probe(joined).seconds == pytest.approx(5, abs=0.03)
    assert_in_step(output, [1, 3])
    square = frames_of(output)[-1][1]
    assert square[:, :36].max() < 10
    assert is_upright(square[:, 42:150])


def test_a_raw_stream_gives_a_silent_video(tmp_path):
    output = transcoded(write_film(tmp_path / "film.h264", sound=None))
    assert probe(output).audio_tracks == 0
    assert flashes_in(output) == pytest.approx([1])


def test_the_sound_can_be_left_out(film, tmp_path):
    run_task(Transcode(sound=False), film, tmp_path)
    assert probe(tmp_path / "node.mp4").audio_tracks == 0


def test_a_truncated_file_gives_what_is_left_with_a_warning(tmp_path):
    source = write_film(tmp_path / "film.mkv", seconds=8)
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    assert "damaged" in codes_of(run_task(Transcode(), source, tmp_path).warnings)
    assert_in_step(tmp_path / "node.mp4", [1])


def test_tracks_that_are_left_out_are_named(film, tmp_path):
    with av.open(film) as original, av.open(tmp_path / "tracks.mkv", "w") as output:
        copies = [[output.add_stream_from_template(stream) for stream in original.streams] for _ in range(2)]
        for streams in copies:
            with av.open(film) as again:
                for packet in (packet for packet in again.demux() if packet.size):
                    packet.stream = streams[packet.stream.index]
                    output.mux(packet)
    assert codes_of(run_task(Transcode(), tmp_path / "tracks.mkv", tmp_path).warnings) == ["videoTracks", "audioTracks"]


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_hls_has_segments_of_the_length_asked_for(tmp_path, codec):
    source = write_film(tmp_path / "film.mp4", seconds=5, flashes=(1, 4.2))
    task = Transcode(hls=True, segment_seconds=2, codec=codec)
    run_task(task, source, tmp_path / "100%d %v")
    folder = (tmp_path / "100%d %v" / "node").rename(tmp_path / "moved")
    lines = (folder / "index.m3u8").read_text().splitlines()
    assert [float(line[8:-1]) for line in lines if line.startswith("#EXTINF")] == pytest.approx([2, 2, 1])
    start = frames_of(folder / "index.m3u8")[0][0]
    assert_in_step(folder / "index.m3u8", [start + 1, start + 4.2])
    alone = tmp_path / "alone.mp4"
    alone.write_bytes((folder / "init.mp4").read_bytes() + (folder / "000001.m4s").read_bytes())
    assert [number_in(image) for _, image in frames_of(alone)] == list(range(50, 100))
    assert task.score(source, list(folder.iterdir())) > 0.97


def test_size_and_score_follow_quality_height_and_bit_rate(tmp_path):
    source = write_film(tmp_path / "film.mp4", seconds=4, draw=textured, sound=None)
    tasks = {
        "good": Transcode(quality=90),
        "poor": Transcode(quality=15),
        "small": Transcode(quality=90, height=64),
        "metered": Transcode(bit_rate=150),
    }
    run_tasks(tasks, source, tmp_path)
    sizes = {node: (tmp_path / f"{node}.mp4").stat().st_size for node in tasks}
    scores = {node: task.score(source, [tmp_path / f"{node}.mp4"]) for node, task in tasks.items()}
    assert sizes["good"] > 2 * sizes["poor"]
    assert scores["good"] > 0.98 > max(scores["poor"], scores["small"])
    assert sizes["metered"] * 8 / 4 == pytest.approx(150_000, rel=0.35)


@pytest.mark.parametrize("parameters", [{"quality": 50, "bit_rate": 500}, {"hls": True, "codec": "vp9"}])
def test_parameters_that_conflict_are_refused(parameters):
    with pytest.raises(ValidationError):
        Transcode(**parameters)


@pytest.mark.parametrize(("parameters", "name"), [({}, "node.mp4"), ({"hls": True}, "node/000000.m4s")])
def test_a_full_disk_is_named(film, tmp_path, parameters, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(FacestreamError) as raised:
        run_task(Transcode(**parameters), film, tmp_path)
    assert raised.value.code == "disk_full"


def test_drawn_images_are_written_with_the_sources_sound(tmp_path):
    source = write_film(tmp_path / "film.mp4", squeeze=2)
    with VideoWriter(tmp_path / "drawn.mp4", source, probe(source)) as writer:
        for number in range(50):
            writer.write(number / RATE, marked(number, flash=number == 25))
    assert is_upright(frames_of(tmp_path / "drawn.mp4")[0][1], tolerance=5)
    assert_in_step(tmp_path / "drawn.mp4", [1])
