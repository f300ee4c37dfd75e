"""Finding Whisper's files, as OpenAI publishes them: in a folder that the user names, or on the Hugging Face hub."""

import errno
from pathlib import Path
from typing import NamedTuple

from facestream.errors import FacestreamError
from facestream.tasks.speech.choices import Size
from facestream.vision.models import digest_of, from_hub


class WhisperFiles(NamedTuple):
    """Where one size's files are on this machine."""

    weights: Path
    config: Path
    generation: Path
    tokenizer: Path


class Release(NamedTuple):
    """One size on the hub: its commit, and the SHA-256 of each of its files."""

    revision: str
    weights: str
    config: str
    generation: str
    tokenizer: str

    def digests(self) -> dict[str, str]:
        """By the files' names, in the order of `WhisperFiles`."""
        return {
            "model.safetensors": self.weights,
            "config.json": self.config,
            "generation_config.json": self.generation,
            "tokenizer.json": self.tokenizer,
        }


_FIRST_TOKENIZER = "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566"
RELEASES: dict[Size, Release] = {
    "tiny": Release(
        revision="169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        weights="7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
        config="ffdccec4f3211f4c63310f2b7098f309fe70f3952cedc5e4d11e43f5b2379b98",
        generation="a5d5325911f16e74001a72fa13d6e208eee51548f994646de1f4b4cc8b35b512",
        tokenizer=_FIRST_TOKENIZER,
    ),
    "base": Release(
        revision="e37978b90ca9030d5170a5c07aadb050351a65bb",
        weights="07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
        config="a153c53883a6799b6f056b4a8d1a515c9926d03994682ba88a7616618d7da0c1",
        generation="444b3f636d2fff89dd9ecf549e2a085b61f7ff0fa0246d4628bac6a3b8cc9ba4",
        tokenizer=_FIRST_TOKENIZER,
    ),
    "small": Release(
        revision="973afd24965f72e36ca33b3055d56a652f456b4d",
        weights="1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
        config="e6a2b489da1b5aed65a8eb8d1e7466fa867ad5643a8bc138ba708bd56b2875c4",
        generation="71565b8ef50d0bf7a1193ed4bbed195b94e70c18894d81bba2f1233dcec3ab53",
        tokenizer=_FIRST_TOKENIZER,
    ),
    "large-v3-turbo": Release(
        revision="41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
        weights="542566a422ae4f3fd23f1ba11add198fca01bbf82e66e6a2857b3f608b1eb9d1",
        config="c5b526b3e3cd64cd8940dabb45e8ba726629e22d8ed389c29b552f9140daf04a",
        generation="cce11bfe3aaa6ae9e072ea2637caaec8795e68d9b67e655a5af16ee509681a4c",
        tokenizer="297b13372ac43916285644fb9687add3cc62ee2a1adb60da3dc25cc94c1871fd",
    ),
}


def locate_whisper(size: Size, models: Path | None) -> WhisperFiles:
    """Find the files in `models/whisper-SIZE`. With no `models`, download them once into the hub's cache.

    Raises `FacestreamError`, which says how to get them, if one cannot be had or is not the publisher's.
    """
    # Whoever names a folder does not want the network used.
    files = RELEASES[size].digests()
    return WhisperFiles(*(_in_folder(size, file, models) if models else _download(size, file) for file in files))


def _in_folder(size: Size, file: str, models: Path) -> Path:
    path = models / f"whisper-{size}" / file
    if not path.is_file():
        raise FacestreamError(
            f"the models folder {models} lacks whisper-{size}/{file}. {_advice(size)}", "no_speech_model"
        )
    if digest_of(path) != RELEASES[size].digests()[file]:
        raise FacestreamError(f"{path} is damaged or another model's. {_advice(size)}", "no_speech_model")
    return path


def _download(size: Size, file: str) -> Path:
    release = RELEASES[size]
    digest = release.digests()[file]
    try:
        return from_hub(f"openai/whisper-{size}", file, digest, advice=_advice(size), revision=release.revision)
    except FacestreamError as error:
        if isinstance(error.__cause__, OSError) and error.__cause__.errno == errno.ENOSPC:
            raise FacestreamError(f"the disk of the hub's cache has no room for whisper-{size}", "disk_full") from error
        raise FacestreamError(str(error), "no_speech_model") from error


def _advice(size: Size) -> str:
    release = RELEASES[size]
    command = f"hf download openai/whisper-{size} {' '.join(release.digests())} --revision {release.revision}"
    return f"This puts Whisper in the folder DIR, for --models DIR:\n  {command} --local-dir DIR/whisper-{size}"
