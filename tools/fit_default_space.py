"""Fit the default pack's space to a folder of portraits, and print the calibration for its manifest.

python tools/fit_default_space.py PHOTOS MODELS
"""

import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from facestream.accuracy.fit import fit_sample
from facestream.accuracy.sampling import Sample, thinned
from facestream.features import FEATURES
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import photos_in, read_portraits
from facestream.session.opening import open_site
from facestream.settings import load_settings
from facestream.times import wall_clock


def main(photos: Path, models: Path) -> None:
    with TemporaryDirectory() as data:
        settings = load_settings(data=data, models=models)
        with closing(open_site(settings, wall_clock, FEATURES, create=False)) as opened:
            features = read_portraits(opened.inference, photos_in(photos), Progress()).features
    fitted = fit_sample(thinned(Sample(features)), settings.code_bits, opened.pinned.pack.calibration.floor)
    (opened.pinned.pack.folder / opened.pinned.pack.space).write_bytes(fitted.space.to_bytes())
    print(fitted.calibration, fitted.rotations)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
