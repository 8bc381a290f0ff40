import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from raw_frames import info_of

from skyseam.base.errors import InputError
from skyseam.services.optics.calibration import Calibration
from skyseam.services.optics.mirror import Attitude, Mirror
from skyseam.services.optics.similarity import Registration

SHAPE = (6, 8)
FULL = Calibration(
    mirror=Mirror(4.1, 3.2, 1, 3, clockwise=False),
    registration=Registration(True, 0.6, 1.01, 7, 0.2),
    attitude=Attitude(10, 1, 200, 0.1),
    struts=np.eye(*SHAPE, dtype=bool),
    residuals={"mirror_px": 0.1},
).with_camera("uv", "test", SHAPE, bend=0.01, hot_pixels=np.array([[5, 7]]), log_flat=np.eye(*SHAPE, dtype=np.float32))


def rewritten(name, change):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(FULL.to_bytes())) as source, zipfile.ZipFile(buffer, "w") as copy:
        for member in source.namelist():
            copy.writestr(member, change(source.read(member)) if member == name else source.read(member))
    return buffer.getvalue()


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_it_comes_back_whole_with_the_same_id(tmp_path):
    FULL.save(tmp_path / "c.npz")
    loaded = Calibration.load(tmp_path / "c.npz")
    assert (loaded.mirror, loaded.registration, loaded.attitude) == (FULL.mirror, FULL.registration, FULL.attitude)
    np.testing.assert_array_equal(loaded.sensor("uv").log_flat, np.eye(*SHAPE))
    np.testing.assert_array_equal(np.load(tmp_path / "c.npz")["struts"], FULL.struts)
    assert (loaded.id, loaded.to_bytes(), loaded.north_known) == (FULL.id, FULL.to_bytes(), True)
    assert not Calibration.from_bytes(Calibration().to_bytes()).north_known


def test_the_id_follows_the_content():
    others = [
        replace(FULL, attitude=None),
        replace(FULL, struts=~FULL.struts),
        FULL.with_camera("uv", None, SHAPE, bend=0),
    ]
    assert len({FULL.id, *(each.id for each in others)}) == 4


def test_another_camera_or_size_is_refused():
    FULL.check("uv", info_of(SHAPE))
    FULL.check("green", info_of())
    with pytest.raises(InputError, match="'test', not 'other'"):
        FULL.check("uv", replace(info_of(SHAPE), camera_id="other"))
    with pytest.raises(InputError, match="8x6 pixels, not 128x96"):
        FULL.check("uv", info_of())


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("calibration.json", lambda text: text.replace(b'"version": 1', b'"version": 3'), "version 3"),
        ("calibration.json", lambda text: text.replace(b'"outer_px": 3', b'"outer_px": 0.5'), "inner radius"),
        ("calibration.json", lambda text: b"[]", "not a usable"),
        ("uv_log_flat.npy", lambda _: npy(np.zeros((2, 2), np.float32)), "wrong size"),
        ("uv_hot_pixels.npy", lambda _: npy(np.array([[6, 0]])), "outside"),
        ("struts.npy", lambda _: npy(np.array([{}], object)), "allow_pickle"),
    ],
)
def test_a_wrong_file_is_refused_by_name(name, change, message):
    with pytest.raises(InputError, match=f"roof.npz.*{message}"):
        Calibration.from_bytes(rewritten(name, change), "roof.npz")


@given(st.integers(0, len(FULL.to_bytes()) - 1), st.integers(1, 255), st.booleans())
def test_damage_is_refused_or_harmless(place, bits, cut):
    data = bytearray(FULL.to_bytes())
    data[place] ^= bits
    try:
        loaded = Calibration.from_bytes(bytes(data[:place] if cut else data))
    except InputError:
        return
    assert loaded.id == FULL.id
