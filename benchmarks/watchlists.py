"""Watchlists, screening and verifying, on real photos and the scene.

python benchmarks/watchlists.py SHARED MODELS [photos] [scene] [large] [verify]
"""

import json
import random
import sys
import time
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import reference_site
from furnishing import fill_list

from facestream import FacestreamError, Site

ENROLLED, IN_THE_SCENE, LARGE, PAIRS = 500, 10, 100_000, 150
# A photo's label names the face at its middle, and says nothing of the bystanders.
MIDDLE = 125


def enrol_one_photo_each(site, choices, count):
    """Takes the photos in turn, passing over whoever's is refused. Returns those enrolled, and the causes."""
    enrolled, causes = [], Counter()
    for photo in choices:
        if len(enrolled) < count and photo.parent not in (own.parent for own in enrolled):
            result = site.watchlists.add("measured", photo.parent.name, photo)
            enrolled += [photo] if result.enrolled else []
            causes.update(refusal.code for refusal in result.refused)
    return enrolled, causes


def photos(site, shared):
    """Every other photo is counted as a visit of its own, and the alerts are read."""
    albums = [sorted(folder.iterdir()) for folder in sorted((shared / "data/faces").iterdir())]
    random.Random(1).shuffle(albums)
    enrolled, causes = enrol_one_photo_each(site, [album[0] for album in albums if len(album) > 1], ENROLLED)
    others = sorted({photo for album in albums for photo in album}.difference(enrolled))
    site.run(others, sequential=True, camera="photos")
    sightings, named, in_the_middle = {own.id: own for own in site.export()}, defaultdict(set), set()
    for alert in site.watchlists.alerts():
        photo, (x, y, width, height) = Path(sightings[alert.sighting].file), sightings[alert.sighting].box
        named[photo].add(alert.entry.name)
        if x < MIDDLE < x + width and y < MIDDLE < y + height:
            in_the_middle.add(photo)
    listed = {photo.parent for photo in enrolled}
    own, strangers = ([photo for photo in others if (photo.parent in listed) == side] for side in (True, False))
    print(
        f"{len(enrolled)} enrolled; refused: {dict(causes)}; threshold {site.watchlists.all()[0].threshold:.3f}. "
        f"Of their {len(own):,} other photos, {np.mean([p.parent.name in named[p] for p in own]):.2%} were named and "
        f"{np.mean([bool(named[p] - {p.parent.name}) for p in own]):.2%} got another name. "
        f"Of {len(strangers):,} strangers' photos, {np.mean([bool(named[p]) for p in strangers]):.2%} raised an alert, "
        f"and {np.mean([p in in_the_middle for p in strangers]):.2%} did so by the labelled face."
    )


def scene(site, shared):
    """The ten are those with the most passages who have a usable photo that the scene does not show."""
    passages = json.loads((shared / "data/scene/truth.json").read_text())
    videos = shared / "data/scene/video"
    shown, often = {Path(p["photo"]).name for p in passages}, Counter(p["person"] for p in passages)
    spare = [own for person, _ in often.most_common() for own in sorted((shared / "data/faces" / person).iterdir())]
    enrolled, _ = enrol_one_photo_each(site, [photo for photo in spare if photo.name not in shown], IN_THE_SCENE)
    wanted = [passage for passage in passages if passage["person"] in {photo.parent.name for photo in enrolled}]
    seconds, found = defaultdict(list), []
    for _ in range(3):
        began, screening = time.perf_counter(), site.screen(videos, "measured")
        seconds["screen"].append(time.perf_counter() - began)
        seconds["run"].append(reference_site.timed(lambda: site.run(videos, redo=True)))
    for file in screening.files:
        origin, camera = datetime.fromisoformat(Path(file.name).stem).timestamp(), Path(file.name).parent.name
        found += [(own.name, camera, origin + own.start, origin + own.end) for own in file.appearances]

    def beside(passage):
        return [(start, end) for *who, start, end in found if who == [passage["person"], passage["camera"]]]

    errors = [min((max(abs(s - p["start"]), abs(e - p["end"])) for s, e in beside(p)), default=99) for p in wanted]
    overlaps = {(s, e) for p in wanted for s, e in beside(p) if s < p["end"] and p["start"] < e}
    print(
        f"{sum(error <= 1 for error in errors)} of {len(wanted)} passages were found with both ends within 1 s (the "
        f"worst of those by {max(error for error in errors if error <= 1):.2f} s); "
        f"{sum(own[2:] not in overlaps for own in found)} wrong names. "
        f"Alerts in a count: {len(site.watchlists.alerts())}. "
        + "; ".join(f"{name} took {', '.join(f'{s:.1f}' for s in own)} s" for name, own in seconds.items())
    )


def large(site, shared):
    """Fresh counts of the scene, by turns with no list and with one of synthetic entries. Loading it is included."""
    fill_list(site, "large", LARGE)
    site.close()
    seconds = defaultdict(list)
    for name in ("none", "large", "large", "none", "none", "large"):
        with Site(site.settings.data, models=site.settings.models, site="default" if name == "large" else name) as own:
            seconds[name].append(reference_site.timed(lambda: own.run(shared / "data/scene/video", redo=True)))
    times = "; ".join(f"{name}: {', '.join(f'{s:.1f}' for s in own)} s" for name, own in seconds.items())
    ratio = sum(seconds["large"]) / sum(seconds["none"])
    print(f"With {LARGE:,} entries a count takes {ratio:.3f} times as long ({times}).")


def card(portrait, turns):
    """A synthetic ID card with a ghost image, lying askew on a table."""
    table, face = np.full((1200, 1600, 3), 90, np.uint8), cv2.resize(portrait[35:215, 55:195], (308, 396))
    table[250:950, 250:1350] = (215, 225, 205)
    table[400:796, 300:608] = face
    table[720:900, 1160:1300] = cv2.resize(face, (140, 180)) // 2 + 110
    for line in range(5):
        cv2.putText(table, "SPECIMEN 0000", (660, 420 + 80 * line), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (40, 40, 40), 3)
    skew = cv2.getPerspectiveTransform(
        np.float32([[0, 0], [1600, 0], [1600, 1200], [0, 1200]]),
        np.float32([[160, 20], [1500, 160], [1540, 1190], [0, 1080]]),
    )
    return np.rot90(cv2.warpPerspective(table, skew, (1600, 1200)), turns)


def verify(site, shared):
    albums = [own for folder in sorted((shared / "data/faces").iterdir()) if len(own := sorted(folder.iterdir())) > 1]
    outcomes, path = defaultdict(Counter), site.settings.data / "card.jpg"
    for number, album in enumerate(albums[:PAIRS]):
        cv2.imwrite(str(path), card(cv2.imread(str(album[0])), number % 4))
        for kind, live in (("the same person", album[1]), ("another", albums[number + 1][1])):
            try:
                outcomes[kind]["match" if site.verify(path, live).match else "no match"] += 1
            except FacestreamError:
                outcomes[kind]["refused"] += 1
    print("Synthetic cards, each way up:", "; ".join(f"with {kind}, {dict(own)}" for kind, own in outcomes.items()))


if __name__ == "__main__":
    for part in sys.argv[3:] or ("photos", "scene", "large", "verify"):
        # A list alerts once for a crossing, so each photo must be one of its own.
        settings = {"flag_spacing_minutes": 0, "flag_visits": 1000} if part == "photos" else {}
        with TemporaryDirectory() as data, Site(data, models=sys.argv[2], **settings) as opened:
            globals()[part](opened, Path(sys.argv[1]).absolute())
