"""The commands that ask the scene, on one core. It fetches the encoder."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import sklearn

from bench.measure import Row, cpu_ms
from bench.trail_scenes import Scene
from skyseam.services.glare import describe_frame
from skyseam.services.scene import SceneModel, find_encoder, scene_model
from skyseam.services.skyline import Default, Projection, SkylineJob
from skyseam.services.trail import LearntTracker
from skyseam.services.trail.learnt import PATCHES
from skyseam.services.trail.paper import PaperTracker

PHOTO = Path(sklearn.__file__).parent / "datasets/images/china.jpg"


def rows() -> Iterator[Row]:
    encoder, photo = find_encoder(), cv2.imread(str(PHOTO))
    yield Row("Load the encoder", cpu_ms(lambda: SceneModel(encoder), 2))
    with tempfile.TemporaryDirectory() as folder:
        job, path = SkylineJob(Path(folder), Default(encoder), Projection()), Path(folder, "photo.jpg")
        for size in ((800, 600), (1920, 1080), (4000, 3000), (8000, 6000)):
            cv2.imwrite(str(path), sized := cv2.resize(photo, size, interpolation=cv2.INTER_CUBIC))
            name, ours_ms = f"A {size[0]}x{size[1]} JPEG file to its sky mask file", cpu_ms(lambda: job(path), 3)
            peer = ("one round of OpenCV's GrabCut", _grab_cut_ms(sized)) if size[0] < 1000 else ("", None)
            yield Row(name, ours_ms, "ms", *peer, "under 400 ms")
            if size[0] == 4000:
                yield Row("The same file to its glare grade", cpu_ms(lambda: describe_frame(path, None, encoder), 3))

    walk = [replace(Scene(shadows=True), travelled_m=0.1 * step).draw(640, 480)[0] for step in range(10)]
    yield Row("Ask the scene about a trail's frame", cpu_ms(lambda: scene_model(encoder).look(walk[0], PATCHES)))
    ours, paper = LearntTracker(encoder, frames_per_look=10**6), PaperTracker(compiled=True)
    ours_ms, paper_ms = (cpu_ms(lambda t=each: [t.update(frame) for frame in walk]) / 10 for each in (ours, paper))
    yield Row("Steer by a 640x480 frame between those", ours_ms, "ms", "--method paper", paper_ms, "under 5 ms")


def _grab_cut_ms(photo: np.ndarray) -> float:
    marks = np.full(photo.shape[:2], cv2.GC_PR_BGD, np.uint8)
    marks[: len(marks) // 2], marks[0], marks[-len(marks) // 4 :] = cv2.GC_PR_FGD, cv2.GC_FGD, cv2.GC_BGD
    return cpu_ms(lambda: cv2.grabCut(photo, marks.copy(), None, None, None, 1, cv2.GC_INIT_WITH_MASK), 1)
