"""Turning the publisher's Whisper into the form that CTranslate2 runs. Its own converter would need PyTorch."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors import safe_open
from tokenizers import Tokenizer

from facestream.tasks.speech.choices import Size
from facestream.tasks.speech.models import RELEASES, WhisperFiles
from facestream.vision.runtimes.compiled import Kept, keep_compiled, read_compiled

PRECISION = "int8_float32"


def converted_whisper(size: Size, files: WhisperFiles) -> dict[str, bytes]:
    """The files that faster-whisper loads, by name. The weights are converted once, and kept in the user's cache."""
    config = json.loads(files.config.read_bytes())
    generation = json.loads(files.generation.read_bytes())
    tokenizer = Tokenizer.from_file(str(files.tokenizer))
    numbers = tokenizer.get_vocab()
    vocabulary = sorted(numbers, key=numbers.__getitem__)

    key = f"whisper {RELEASES[size].weights} {PRECISION} ctranslate2 {ctranslate2.__version__}"
    kept = read_compiled(key)
    if kept is None:
        kept = Kept(_convert_weights(files.weights, config, vocabulary), outputs=[])
        keep_compiled(key, kept)

    decoding = {
        "suppress_ids": generation["suppress_tokens"],
        "suppress_ids_begin": generation["begin_suppress_tokens"],
        "lang_ids": sorted(generation["lang_to_id"].values()),
        "alignment_heads": generation["alignment_heads"],
    }
    return {
        "model.bin": kept.network,
        "config.json": json.dumps(decoding).encode(),
        "vocabulary.json": json.dumps(vocabulary).encode(),
        "tokenizer.json": files.tokenizer.read_bytes(),
        "preprocessor_config.json": json.dumps({"feature_size": config["num_mel_bins"]}).encode(),
    }


def _convert_weights(path: Path, config: dict[str, Any], vocabulary: list[str]) -> bytes:
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    with safe_open(path, framework="numpy") as tensors:
        _Filler(tensors).fill(spec)
    spec.register_vocabulary(vocabulary)
    spec.validate()
    spec.optimize(PRECISION)
    with TemporaryDirectory(prefix="facestream-whisper-") as folder:
        spec.save(folder)
        return Path(folder, "model.bin").read_bytes()


class _Filler:
    """Puts each of the publisher's tensors in its place in CTranslate2's specification."""

    def __init__(self, tensors: Any) -> None:
        self._tensors = tensors

    def fill(self, spec: Any) -> None:
        self._linear(spec.encoder.conv1, "encoder.conv1")
        self._linear(spec.encoder.conv2, "encoder.conv2")
        self._stack(spec.encoder, "encoder")
        self._stack(spec.decoder, "decoder")
        for number, layer in enumerate(spec.decoder.layer):
            name = f"decoder.layers.{number}.encoder_attn"
            self._attention(layer.attention, name, groups=[["q_proj"], ["k_proj", "v_proj"], ["out_proj"]])
        # One table serves for the tokens that go in and those that come out.
        spec.decoder.embeddings.weight = self._read("decoder.embed_tokens.weight")
        spec.decoder.projection.weight = spec.decoder.embeddings.weight

    def _stack(self, stack: Any, name: str) -> None:
        """What the encoder and the decoder have in common."""
        stack.position_encodings.encodings = self._read(f"{name}.embed_positions.weight")
        self._norm(stack.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(stack.layer):
            prefix = f"{name}.layers.{number}"
            groups = [["q_proj", "k_proj", "v_proj"], ["out_proj"]]
            self._attention(layer.self_attention, f"{prefix}.self_attn", groups)
            self._linear(layer.ffn.linear_0, f"{prefix}.fc1")
            self._linear(layer.ffn.linear_1, f"{prefix}.fc2")
            self._norm(layer.ffn.layer_norm, f"{prefix}.final_layer_norm")

    def _attention(self, attention: Any, name: str, groups: list[list[str]]) -> None:
        """CTranslate2 does each group of projections as one multiplication."""
        self._norm(attention.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(attention.linear, groups, strict=True):
            linear.weight = np.concatenate([self._read(f"{name}.{part}.weight") for part in group])
            linear.bias = np.concatenate([self._projection_bias(name, part) for part in group])

    def _projection_bias(self, name: str, part: str) -> np.ndarray:
        # Whisper's keys have no bias.
        if part == "k_proj":
            return np.zeros_like(self._read(f"{name}.v_proj.bias"))
        return self._read(f"{name}.{part}.bias")

    def _linear(self, linear: Any, name: str) -> None:
        linear.weight = self._read(f"{name}.weight")
        linear.bias = self._read(f"{name}.bias")

    def _norm(self, norm: Any, name: str) -> None:
        norm.gamma = self._read(f"{name}.weight")
        norm.beta = self._read(f"{name}.bias")

    def _read(self, name: str) -> np.ndarray:
        return np.asarray(self._tensors.get_tensor(f"model.{name}"))
