import os
from pathlib import Path

import cv2
import pytest

from skyseam.base.errors import SkyseamError
from skyseam.services.scene import fetch_encoder


@pytest.fixture(scope="session")
def encoder():
    """The real one. Outside CI, a machine that cannot fetch it skips these tests."""
    try:
        return fetch_encoder()
    except SkyseamError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


@pytest.fixture(scope="session")
def photos():
    """scikit-learn's two: a pagoda above a lake under a white sky, and a flower."""
    folder = Path(pytest.importorskip("sklearn").__file__).parent / "datasets/images"
    return folder / "china.jpg", folder / "flower.jpg"


@pytest.fixture(scope="session")
def flower(photos):
    return cv2.imread(str(photos[1]))
