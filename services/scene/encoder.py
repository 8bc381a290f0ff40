"""DINOv2-small (Oquab et al. 2023), frozen: from a picture to the features of its patches."""

import functools
import os
import zlib
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from safetensors import safe_open
from safetensors.numpy import load_file

from skyseam.base.arrays import Array
from skyseam.services.files import write_bytes
from skyseam.services.scene.model import PATCH_PX
from skyseam.services.scene.weights import SHA256

WIDTH, FEATURES = 384, 768  # of one layer, and of the two that are used
RGB_MEAN, RGB_SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255


class Encoder:
    def __init__(self, weights: Path, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(_graph(weights), options, ["CPUExecutionProvider"])
        with safe_open(weights, "numpy") as tensors:
            positions = tensors.get_tensor("embeddings.position_embeddings")[0]
            self._class_token = tensors.get_tensor("embeddings.cls_token")[0] + positions[:1]
        self._positions = functools.lru_cache(8)(functools.partial(_resized_positions, positions[1:]))

    def __call__(self, picture: Array) -> Array:
        """(rows, columns, FEATURES) for the patches of a BGR uint8 picture whose sides are multiples of PATCH_PX."""
        rows, columns = picture.shape[0] // PATCH_PX, picture.shape[1] // PATCH_PX
        rgb = (picture[..., ::-1] - RGB_MEAN) / RGB_SPREAD
        patches = rgb.reshape(rows, PATCH_PX, columns, PATCH_PX, 3).transpose(0, 2, 4, 1, 3)
        inputs = {
            "patches": patches.reshape(1, rows * columns, -1),
            "positions": self._positions(rows, columns),
            "class_token": self._class_token[None],
        }
        (tokens,) = self._session.run(None, inputs)
        return np.asarray(tokens[0, 1:].reshape(rows, columns, FEATURES))


def _resized_positions(positions: Array, rows: int, columns: int) -> Array:
    """Bicubic, as in the model's own code. OpenCV takes only so many channels at once."""
    side = round(len(positions) ** 0.5)
    groups = np.split(positions.reshape(side, side, WIDTH), WIDTH // 64, axis=2)
    resized = [cv2.resize(group, (columns, rows), interpolation=cv2.INTER_CUBIC) for group in groups]
    return np.concatenate(resized, axis=2).reshape(1, -1, WIDTH)


def _graph(weights: Path) -> bytes:
    """Kept in the user's cache, since making it takes a second. Its key covers the weights and the code."""
    source = Path(__file__).with_name("graph.py").read_bytes()
    key, cached = zlib.crc32(source + SHA256.encode()), None
    with suppress(OSError, RuntimeError):  # a service may have no home, or one that it cannot write to
        cached = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "skyseam", "encoder.graph")
        stored = cached.read_bytes()
        if stored[:4] == zlib.crc32(graph := stored[4:], key).to_bytes(4):
            return graph
    from skyseam.services.scene.graph import Graph

    graph = Graph(load_file(weights)).serialised()
    if cached:
        with suppress(OSError):
            write_bytes(cached, zlib.crc32(graph, key).to_bytes(4) + graph)
    return graph
