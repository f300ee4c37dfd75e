"""Manifests of other packs, which are ready to count."""

import shutil

import numpy as np
from fetch_test_models import fetch_facenet

from facestream.index.space import Space
from facestream.vision.models import digest_of
from facestream.vision.pack import SHIPPED


def write_manifest(folder, name, *, calibrated=True, embedder=""):
    """SFace under another name. `embedder` is added to that table."""
    shutil.copy(SHIPPED / "sface.npz", folder)
    text = (SHIPPED / "sface.toml").read_text().replace('"sface"', f'"{name}"')
    text = text.replace("[embedder]", f"[embedder]\n{embedder}")
    if not calibrated:
        text = text.replace('space = "sface.npz"', "").partition("[calibration]")[0]
    (folder / f"{name}.toml").write_text(text)
    return str(folder / f"{name}.toml")


def write_facenet_manifest(folder):
    """With a calibration that does for a few people, in place of a fit."""
    space = Space(np.zeros(512, np.float32), np.eye(512, dtype=np.float32), np.eye(512, 256, dtype=np.float32))
    (folder / "facenet.npz").write_bytes(space.to_bytes())
    digest = f'sha256 = "{digest_of(fetch_facenet())}"\n[calibration]\nfloor = 0.7\ndimensions = 100\n'
    (folder / "facenet.toml").write_text('space = "facenet.npz"\n' + (SHIPPED / "facenet.toml").read_text() + digest)
    return str(folder / "facenet.toml")
