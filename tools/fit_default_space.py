"""Fit the default pack's space to a folder of photos for each person, and print the calibration for its manifest.

python tools/fit_default_space.py PHOTOS MODELS
"""

import sys
from collections import Counter
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from facestream.accuracy.fit import fit_sample
from facestream.accuracy.sampling import Sample, thinned
from facestream.features import FEATURES
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import photos_in, read_portraits
from facestream.matching.density import find_kinds
from facestream.records import decoded
from facestream.session.opening import open_site
from facestream.settings import load_settings
from facestream.times import wall_clock


def main(photos: Path, models: Path) -> None:
    with TemporaryDirectory() as data:
        settings = load_settings(data=data, models=models)
        with closing(open_site(settings, wall_clock, FEATURES, create=False)) as opened:
            portraits = read_portraits(opened.inference, photos_in(photos), Progress())
    features = portraits.features
    fitted = fit_sample(thinned(Sample(features)), settings.code_bits, opened.pinned.pack.calibration.floor)
    # A face that helped to make a kind seems denser than it is. Those who can return must stay fit for measuring.
    photos_of = Counter(photo.parent for photo in portraits.good_photos)
    seen_once = features[[photos_of[photo.parent] == 1 for photo in portraits.good_photos]]
    kinds = find_kinds(fitted.space.vectors(seen_once), np.arange(len(seen_once)))
    file = opened.pinned.pack.folder / opened.pinned.pack.space
    np.savez(file, **asdict(fitted.space), kinds=decoded(kinds))
    print(fitted.calibration, fitted.rotations)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
