import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file
from scipy.special import erf, softmax

from skyseam.services.scene import weights
from skyseam.services.scene.encoder import Encoder
from skyseam.services.scene.model import PATCH_PX, fit_patches


def plain_dinov2(tensors, picture):
    """The last layer, in floats, from the paper. `picture` is one row of 37 patches."""

    def linear(tokens, name):
        return tokens @ tensors[f"{name}.weight"].reshape(-1, tokens.shape[1]).T + tensors[f"{name}.bias"]

    def normalised(tokens, name):
        unit = (tokens - tokens.mean(1, keepdims=True)) / np.sqrt(tokens.var(1, keepdims=True) + 1e-6)
        return unit * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    rgb = np.float32((picture[..., ::-1] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))
    patches = np.array([patch.transpose(2, 0, 1).ravel() for patch in np.split(rgb, 37, axis=1)])
    tokens = np.vstack([tensors["embeddings.cls_token"][0], linear(patches, "embeddings.patch_embeddings.projection")])
    tokens += tensors["embeddings.position_embeddings"][0, [0, *range(1 + 18 * 37, 1 + 19 * 37)]]
    for name in (f"encoder.layer.{layer}" for layer in range(12)):
        seen = normalised(tokens, f"{name}.norm1")
        parts = (linear(seen, f"{name}.attention.attention.{part}") for part in ("query", "key", "value"))
        heads = zip(*(np.split(part, 6, axis=1) for part in parts), strict=True)
        attended = np.hstack([softmax(query @ key.T / 8, axis=1) @ value for query, key, value in heads])
        tokens += linear(attended, f"{name}.attention.output.dense") * tensors[f"{name}.layer_scale1.lambda1"]
        hidden = linear(normalised(tokens, f"{name}.norm2"), f"{name}.mlp.fc1")
        hidden *= (1 + erf(hidden / 2**0.5)) / 2
        tokens += linear(hidden, f"{name}.mlp.fc2") * tensors[f"{name}.layer_scale2.lambda1"]
    return normalised(tokens, "layernorm")[1:]


def test_the_graph_gives_the_published_model_s_features(encoder, flower):
    picture = flower[200:214, 60:578]
    ours, plain = Encoder(encoder)(picture)[0, :, 384:], plain_dinov2(load_file(encoder), picture)
    cosines = (ours * plain).sum(axis=1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(plain, axis=1)
    assert cosines.mean() > 0.98


def test_a_damaged_or_unwritable_cache_changes_nothing(encoder, flower, tmp_path, monkeypatch):
    picture, cached = flower[200:256, 300:356], tmp_path / "skyseam/encoder.graph"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    expected, sound = Encoder(encoder)(picture), cached.read_bytes()
    assert (Encoder(encoder)(picture) == expected).all()
    cached.write_bytes(sound[: 10**7] + bytes(1000) + sound[10**7 + 1000 :])
    assert (Encoder(encoder)(picture) == expected).all() and cached.read_bytes() == sound
    monkeypatch.setenv("XDG_CACHE_HOME", str(cached))
    assert (Encoder(encoder)(picture) == expected).all()


@given(st.integers(1, 3000), st.integers(1, 3000))
def test_a_picture_of_any_shape_becomes_about_as_many_patches_as_asked(height, width):
    rows, columns, _ = np.divide(fit_patches(np.zeros((height, width, 3), np.uint8), 300).shape, PATCH_PX)
    assert rows % 1 == columns % 1 == 0 and min(rows, columns) >= 4 and 260 <= rows * columns <= 340


def test_a_copy_is_for_anyone_to_read_and_a_damaged_one_is_refused_and_mended(cli, encoder, tmp_path):
    copy = tmp_path / "copy/model.safetensors"
    cli("encoder", "--out", copy.parent)
    assert copy.stat().st_mode & 0o044 == 0o044 and weights.find_encoder(copy.parent) == copy
    with copy.open("r+b") as file:
        file.seek(10**7)
        file.write(b"damage")
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((40, 40, 3), np.uint8))
    assert "or damaged" in cli.error("skyline", tmp_path / "a.png", "--encoder", copy.parent, "--out", tmp_path / "out")
    cli("encoder", "--out", copy.parent)
    assert weights.find_encoder(copy.parent) == copy


class WrongHub(BaseHTTPRequestHandler):
    """Answers as the hub does, with another file."""

    body = b"not the weights"

    def do_HEAD(self):
        self.server.asked.append(self.path)
        self.send_response(200)
        self.send_header("X-Repo-Commit", weights.REVISION)
        self.send_header("ETag", hashlib.sha256(self.body).hexdigest())
        self.send_header("Content-Length", str(len(self.body)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body)

    def log_message(self, *arguments):
        pass


@pytest.mark.parametrize(("offline", "reason"), [("0", "wrong checksum"), ("1", "with a network")])
def test_with_no_sound_download_a_photo_is_done_and_marked_unchecked(tmp_path, offline, reason):
    picture = np.full((80, 120, 3), 220, np.uint8)
    picture[40:] = 60
    cv2.imwrite(str(tmp_path / "a.png"), picture)
    with HTTPServer(("127.0.0.1", 0), WrongHub) as hub:
        hub.asked = []
        threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_OFFLINE": offline}
        settings |= {"HF_HUB_CACHE": str(tmp_path / "cache"), "SKYSEAM_ENCODER": "", "NO_PROXY": "127.0.0.1"}
        call = [sys.executable, "-c", "from skyseam.device.cli import main; main()", "skyline", "a.png", "--out", "out"]
        printed = subprocess.check_output([*call, "--json"], cwd=tmp_path, env=os.environ | settings)
        hub.shutdown()
    summary = json.loads(printed)
    assert summary["flags"] == {"unchecked": 1} and reason in summary["notes"][0]
    assert (tmp_path / "out/summary.csv").read_text().splitlines()[1].startswith("a.png,0.5,0")
    assert any(weights.REVISION in path for path in hub.asked) == (offline == "0")
