"""Raw frames of known light, from a sensor with any fault that a test asks for."""

import cv2
import numpy as np

from skyseam.drivers.protocols import Frame, SensorInfo

LADDER_S = [2.0**k / 1000 for k in range(-3, 8)]
BLACK, WHITE = 60, 1023


def ramp(low=100.0, high=5e6, shape=(96, 128)):
    """Counts a second, evenly spread in the logarithm."""
    return np.geomspace(low, high, shape[0] * shape[1]).reshape(shape)


def expose(rate, exposures_s=LADDER_S, black=BLACK, white=WHITE, bend=0.0, offsets=0, read_noise=0.5, seed=0):
    rng = np.random.default_rng(seed)
    frames = []
    for exposure_s in exposures_s:
        share = np.minimum(rng.poisson(10 * np.minimum(rate * exposure_s, 1e5)) / 10 / (white - black), 2)
        level = black + offsets + (white - black) * share * (1 + bend * share) + rng.normal(0, read_noise, rate.shape)
        frames.append(np.clip(np.rint(level), 0, white).astype(np.uint16))
    return frames


def as_frames(pixels, exposures_s=LADDER_S, black=BLACK, gain=1.0):
    return [Frame(each, seconds, gain, black, 0.0) for each, seconds in zip(pixels, exposures_s, strict=True)]


def info_of(shape=(96, 128), bayer=None, white=WHITE):
    return SensorInfo("test", "test", shape[1], shape[0], white, 1e-5, 10.0, bayer)


def save_bracket(folder, frames, exposures_s=LADDER_S):
    folder.mkdir(parents=True)
    lines = ["file,seconds"]
    for index, (frame, exposure_s) in enumerate(zip(frames, exposures_s, strict=True)):
        (folder / f"{index:02}.png").write_bytes(cv2.imencode(".png", frame)[1].tobytes())
        lines.append(f"{index:02}.png,{exposure_s}")
    (folder / "exposures.csv").write_text("\n".join(lines) + "\n")
    return folder


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))
