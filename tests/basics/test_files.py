import csv
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from skyseam.base.errors import InputError, SkyseamError
from skyseam.services.batch import Workers, run_batch, run_resumable
from skyseam.services.extras import needs_extra
from skyseam.services.files.atomic import writing
from skyseam.services.files.csv_out import write_table
from skyseam.services.files.images import list_images, read_image, refuse_same_stems


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(ZeroDivisionError), writing(path) as scratch:
        scratch.write_text("half of the new" + str(1 / 0))
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@given(
    st.lists(
        st.tuples(st.text(st.characters(min_codepoint=1, codec="utf-8")), st.floats(-1e9, 1e9) | st.just(np.nan)),
        min_size=1,
    )
)
def test_any_text_and_number_read_back_and_none_is_a_formula(tmp_path_factory, cells):
    texts, numbers = zip(*cells, strict=True)
    path = tmp_path_factory.getbasetemp() / "any.csv"
    write_table(path, {"a": texts, "b": np.array(texts), "c": numbers, "d": np.array(numbers)})
    with path.open(newline="", encoding="utf-8") as file:
        _, *rows = csv.reader(file)
    for (a, b, c, d), text, number in zip(rows, texts, numbers, strict=True):
        assert a == b
        assert text.replace("\r", "\n") in (a, a.removeprefix("'"))
        assert not a.lstrip().startswith(("=", "+", "-", "@"))
        assert [float(c or "nan"), float(d or "nan")] == pytest.approx([number] * 2, abs=1e-6, nan_ok=True)


def test_images_come_upright_and_without_alpha(tmp_path):
    pixels = np.zeros((20, 40, 4), np.uint8)
    pixels[:, :20] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # shown turned a quarter clockwise
    Image.fromarray(pixels[..., :3]).save(tmp_path / "café 1.jpg", exif=exif)
    Image.fromarray(pixels).save(tmp_path / "alpha.PNG")
    (tmp_path / "._alpha.PNG").write_bytes(b"a resource fork")
    with_alpha, turned = map(read_image, list_images([tmp_path]))
    assert (with_alpha.shape, turned.shape) == ((20, 40, 3), (40, 20, 3))
    assert (turned[5].min(), turned[35].max()) == pytest.approx((255, 0), abs=5)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_an_image_that_is_cut_short_is_named(tmp_path, suffix):
    data = cv2.imencode(suffix, np.random.default_rng(0).integers(0, 255, (200, 200, 3), np.uint8))[1]
    (path := tmp_path / f"torn{suffix}").write_bytes(data[: len(data) // 2].tobytes())
    with pytest.raises(InputError, match=path.name):
        read_image(path)


def test_two_inputs_may_not_share_an_output():
    with pytest.raises(InputError, match="same output"):
        refuse_same_stems([Path("a/x.jpg"), Path("b/X.png")])


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_batch_keeps_its_order_and_goes_on_past_a_failure(jobs):
    outcomes = list(run_batch(int, ["3", "x", *"123456789012"], Workers(jobs)))
    assert [each.result for each in outcomes] == [3, None, *map(int, "123456789012")]
    assert "invalid literal" in outcomes[1].error


def test_a_worker_that_dies_is_explained():
    with pytest.raises(SkyseamError, match="a worker died"):
        list(run_batch(os._exit, [1], Workers(2)))


def test_a_damaged_journal_is_named(tmp_path):
    (journal := tmp_path / "journal").write_bytes(b"no database" * 99)
    with pytest.raises(SkyseamError, match=r"journal: .* delete it"):
        list(run_resumable(dict, [], Workers(), journal, ""))


def test_a_batch_resumes_only_what_is_unchanged(tmp_path):
    def job(path):
        output(path).write_text(path.read_text())
        return {"text": path.read_text()}

    def output(path):
        return tmp_path / f"{path.stem}.out"

    def resumed(*names, settings=""):
        paths = [tmp_path / name for name in names]
        return [each.resumed for each in run_resumable(job, paths, Workers(), tmp_path / "journal", settings, output)]

    for name in ("a.in", "b.in", "c.in", "a.other"):
        (tmp_path / name).write_text(name)
    assert resumed("a.in", "b.in", "c.in") == [False] * 3
    (tmp_path / "b.in").write_text("changed")
    (tmp_path / "c.out").unlink()
    assert resumed("a.in", "b.in", "c.in") == [True, False, False]
    assert resumed("a.other") + resumed("a.in") + resumed("b.in", settings="new") == [False] * 3


def test_a_missing_extra_says_what_to_install():
    with pytest.raises(SkyseamError, match=r"-m pip install 'scikit-learn>=[\d.]+' 'shap"), needs_extra("train"):
        __import__("no_such_library")
