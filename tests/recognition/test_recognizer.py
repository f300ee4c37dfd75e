import gc
import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, count, islice

import cv2
import numpy as np
import PIL.Image
import psutil
import pytest

from facestream import FacestreamError, Recognizer
from facestream.index import HammingIndex


@pytest.fixture(scope="module")
def recognizer(models):
    with Recognizer(models=models, workers=2) as opened:
        yield opened


def photo(portraits, who, number=1):
    return portraits / who / f"{who}_{number:04}.png"


def rgb(path):
    return np.asarray(PIL.Image.open(path).convert("RGB"))


def values(faces):
    return [(f.box, f.landmarks.tolist(), f.quality, f.flaw, f.feature.tolist(), f.code.tolist()) for f in faces]


def test_an_array_bytes_and_a_path_give_the_same_face(recognizer, portraits, tmp_path):
    # Tinted, so that red and blue cannot be swapped unnoticed.
    tinted = (rgb(photo(portraits, "s5")) * (1, 0.8, 0.6)).astype(np.uint8)
    PIL.Image.fromarray(tinted).save(path := tmp_path / "照片.png")
    (face,) = recognizer.faces(path)
    for image in (tinted, path.read_bytes(), str(path), np.asfortranarray(tinted)):
        assert values(recognizer.faces(image)) == values([face])
    assert values(recognizer.faces(tinted[..., ::-1])) != values([face])
    assert (face.landmarks.shape, face.feature.shape, face.vector.shape, face.code.shape) == (
        (5, 2),
        (128,),
        (128,),
        (64,),
    )
    x, y, width, height = face.box
    assert ((face.landmarks > (x, y)) & (face.landmarks < (x + width, y + height))).all()
    assert "array" not in repr(face)


def test_it_sees_what_the_count_stores_and_judges_as_verify_does(recognizer, portraits, site):
    paths = [photo(portraits, "s5", number) for number in (1, 2)]
    one, other = (recognizer.faces(path)[0] for path in paths)
    site.run(paths[0], start="2025-03-03T12:00")
    (stored,) = site._opened.session.store.all_sightings()
    assert (stored.box, stored.quality, stored.feature.tolist()) == (one.box, one.quality, one.feature.tolist())
    assert vars(recognizer.compare(one, other)).items() <= vars(site.verify(*paths)).items()


@pytest.mark.parametrize("mirror", [True, False])
def test_one_persons_photos_match_and_no_strangers_do(models, portraits, mirror):
    recognizer = Recognizer(models=models, mirror=mirror)
    people = ["s5", "s6", "s10", "s11", "s12"]
    faces = [(who, recognizer.faces(photo(portraits, who, number))[0]) for who in people for number in (1, 2)]
    for (who, one), (whom, other) in combinations(faces, 2):
        assert bool(recognizer.compare(one, other)) == (who == whom)
    index = HammingIndex(512)
    index.add(np.array([face.code for _, face in faces[::2]]))
    assert index.search(np.array([face.code for _, face in faces[1::2]]), k=1)[1].ravel().tolist() == [0, 1, 2, 3, 4]


def test_a_lower_rate_needs_a_higher_score(recognizer, portraits):
    (face,) = recognizer.faces(photo(portraits, "s5"))
    usual, strict = (recognizer.compare(face, face, false_match_rate=rate) for rate in (1e-5, 1e-8))
    assert strict.threshold > usual.threshold + 0.1
    assert strict.false_match_rate == pytest.approx(1e-8, rel=0.1)
    with pytest.raises(FacestreamError, match="rate lies from"):
        recognizer.compare(face, face, false_match_rate=float("nan"))


def test_what_cannot_be_compared_is_refused(recognizer, models, portraits):
    path = photo(portraits, "s5")
    (good,) = recognizer.faces(path)
    (blurred,) = recognizer.faces(cv2.GaussianBlur(rgb(path), (0, 0), 4))
    (shorter,) = Recognizer(models=models, code_bits=256).faces(path)
    for other, cause in (
        (blurred, f"the face is {blurred.flaw}"),
        (shorter, "code_bits"),
        ([good], "not a list"),
    ):
        with pytest.raises(FacestreamError, match=cause):
            recognizer.compare(good, other)


def test_the_largest_face_comes_first_and_an_empty_picture_has_none(recognizer, portraits):
    small = rgb(photo(portraits, "s5"))
    large = cv2.resize(rgb(photo(portraits, "s6")), None, fx=2, fy=2)
    both = np.hstack([np.vstack([small, np.zeros_like(small)]), large])
    assert [face.box.x > small.shape[1] for face in recognizer.faces(both)] == [True, False]
    assert recognizer.faces(np.zeros((1, 1, 3), np.uint8)) == recognizer.faces(np.zeros_like(both)) == []


def test_a_phones_photo_is_turned_upright(recognizer, portraits):
    upright = PIL.Image.open(photo(portraits, "s5"))
    exif = PIL.Image.Exif()
    exif[PIL.ExifTags.Base.Orientation] = 6
    upright.rotate(90, expand=True).save(saved := io.BytesIO(), "PNG", exif=exif)
    assert values(recognizer.faces(saved.getvalue())) == values(recognizer.faces(photo(portraits, "s5")))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        ("missing.jpg", "missing.jpg: "),
        (b"not a photo", "the bytes: not a photo"),
        (np.zeros((9, 9), np.uint8), r"must be RGB.*\(9, 9\)"),
        (np.zeros((9, 9, 3)), "must be RGB.*float64"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000, 3)), "at most 120 megapixels"),
        (None, "a path, bytes or an RGB array, not NoneType"),
    ],
)
def test_a_bad_picture_is_named_and_stops_no_batch(recognizer, portraits, image, cause):
    with pytest.raises(FacestreamError, match=cause) as raised:
        recognizer.faces(image)
    good = photo(portraits, "s5")
    # So far in, it shares a batch with others.
    *_, before, error, after = recognizer.faces_of_each([*[good] * 21, image, rgb(good)])
    assert str(error) == str(raised.value)
    assert values(before) == values(after) == values(recognizer.faces(good))


def test_a_batch_keeps_its_order_and_may_have_no_end(recognizer, portraits):
    paths = sorted(portraits.glob("*/*_000[12].png"))
    endless = (paths[number % len(paths)] for number in count())
    assert [values(faces) for faces in islice(recognizer.faces_of_each(endless), len(paths))] == [
        values(recognizer.faces(path)) for path in paths
    ]
    with pytest.raises(FacestreamError, match="several pictures"):
        recognizer.faces_of_each(portraits)


def test_threads_can_share_one(recognizer, portraits):
    paths = sorted(portraits.glob("*/*_0001.png"))
    with ThreadPoolExecutor(4) as threads:
        assert list(map(values, threads.map(recognizer.faces, paths))) == [values(recognizer.faces(p)) for p in paths]


def test_its_workers_end_with_it(models, portraits):
    def workers():
        return {child for child in psutil.Process().children() if "inference.serving" in " ".join(child.cmdline())}

    before = workers()
    recognizer = Recognizer(models=models, workers=1)
    list(recognizer.faces_of_each([photo(portraits, "s5")]))
    assert len(workers() - before) == 1
    del recognizer
    gc.collect()
    assert workers() <= before


def test_it_makes_no_store_and_leaves_the_programs_libraries_alone(models, portraits, tmp_path, monkeypatch):
    program = f"""
import cv2, facestream
cv2.setNumThreads(3)
assert facestream.Recognizer(models={str(models)!r}).faces({str(photo(portraits, "s5"))!r})
import openvino
assert openvino.convert_model and cv2.getNumThreads() == 3
"""
    monkeypatch.setenv("FACESTREAM_DATA", str(tmp_path / "data"))
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []


def test_a_pack_with_no_calibration_is_refused(models):
    with pytest.raises(FacestreamError, match="facenet has no space and calibration"):
        Recognizer(models=models, pack="facenet")
