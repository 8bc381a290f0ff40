import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest
from glare_scenes import AUGUST_S, GULF, labelled_views, sea_picture

pytest.importorskip("sklearn")

from skyseam.base.errors import InputError
from skyseam.services.files.times import NO_HINTS
from skyseam.services.glare import learners, training
from skyseam.services.glare.examples import UNLABELLED, read_examples
from skyseam.services.glare.explain import importances
from skyseam.services.glare.foresee import Mount, glare_ahead
from skyseam.services.glare.model import load_model, load_predictor, save_model

FOUR = ("none", "light", "moderate", "severe")


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    monkeypatch.setattr(learners, "TREES", 30)


@pytest.fixture
def table(tmp_path):
    labelled_views(tmp_path / "set.csv", rows=300)
    return tmp_path / "set.csv"


def examples_of(path, classes=None, group_by=None):
    return read_examples([path], NO_HINTS, classes, group_by)


def column(path, name):
    return np.array([row[name] for row in csv.DictReader(path.read_text().splitlines())])


@pytest.mark.parametrize("method", ["svm", "forest", "mlp"])
def test_a_saved_model_grades_new_views_and_runs_live(cli, table, tmp_path, method):
    summary = cli.json("glare", "train", table, "--method", method, "--folds", 2, "--out", tmp_path / "m.npz")
    assert summary["held_out"] == "6 flights in 2 folds" and summary["accuracy_percent"] > 85
    assert "lost_share" not in summary["features"] and "wave_height_m" in summary["features"]
    none = summary["classes"][0]
    assert none["recall"] == pytest.approx(100 * none["as_none"] / none["rows"])

    truth = labelled_views(tmp_path / "new.csv", seed=1)
    cli("glare", "predict", tmp_path / "new.csv", "--model", tmp_path / "m.npz", "--out", tmp_path / "p.csv")
    assert np.mean(column(tmp_path / "p.csv", "glare") == truth) > 0.9

    nose, headings_deg = [Mount("nose", 0, 30, 60, 40)], np.array([180, 130, 80, np.nan])
    noon_and_midnight_s = AUGUST_S + np.array([[58_620], [15_420]])
    live = glare_ahead(noon_and_midnight_s, *GULF, headings_deg, nose, predictor=load_predictor(tmp_path / "m.npz"))
    assert live.grade[..., 0].tolist() == [["severe", "intermediate", "none", ""], ["none", "none", "none", ""]]


def test_the_saved_cascade_is_exactly_scikit_learns(table):
    examples = examples_of(table)
    model = learners.fit("forest", examples.rows, examples.labels, examples.classes, examples.features, 0)
    scaled = model.scaling(examples.rows)
    (first, _), (second, _) = learners.cascade_stages(scaled, examples.labels, 0).values()
    expected = second.predict_proba(np.column_stack([scaled, first.predict_proba(scaled)[:, 1]]))
    assert model.probabilities(examples.rows) == pytest.approx(expected)


def test_four_classes_are_kept_or_merged(cli, tmp_path):
    truth = labelled_views(path := tmp_path / "set.csv", names=FOUR)
    assert examples_of(path).classes == ("none", "intermediate", "severe")
    assert np.array_equal(examples_of(path, 2).labels, truth != "none")
    options = ("--classes", 4, "--method", "forest", "--task", "classification", "--folds", 2)
    summary = cli.json("glare", "train", path, *options, "--out", tmp_path / "m.npz")
    assert [row["class"] for row in summary["classes"]] == list(FOUR) and summary["accuracy_percent"] > 90
    cli("glare", "predict", path, "--model", tmp_path / "m.npz", "--out", tmp_path / "p.csv")
    own, grade = (column(tmp_path / "p.csv", name) for name in ("class", "glare"))
    assert set(grade[np.isin(own, FOUR[1:3])]) == {"intermediate"} and np.mean(own == truth) > 0.95
    with pytest.raises(InputError, match="needs images"):
        load_predictor(tmp_path / "m.npz")


def test_a_two_class_model_takes_the_grade_from_the_physics(cli, tmp_path):
    labelled_views(path := tmp_path / "set.csv", names=("none", "glare"))
    cli("glare", "train", path, "--out", tmp_path / "m.npz")
    summary = cli.json("glare", "predict", path, "--model", tmp_path / "m.npz", "--out", tmp_path / "p.csv")
    assert min(summary["none"], summary["intermediate"], summary["severe"]) > 10


def test_a_model_of_images_alone_serves_classify(cli, table, tmp_path):
    cli("glare", "train", table, "--task", "images", "--out", tmp_path / "m.npz")
    for azimuth_deg in (180, 25):
        cv2.imwrite(str(tmp_path / f"{azimuth_deg}.png"), sea_picture(azimuth_deg)[0])
    cli("glare", "classify", tmp_path, "--model", tmp_path / "m.npz", "--out", tmp_path / "seen.csv")
    assert column(tmp_path / "seen.csv", "class").tolist() == ["none", "intermediate"]


def test_a_held_out_flight_has_no_part_in_the_model(tmp_path):
    labelled_views(tmp_path / "set.csv", unlabelled=0.5)
    examples = examples_of(tmp_path / "set.csv")
    held = examples.groups == "F0"
    spoilt = replace(examples, rows=examples.rows + 1e3 * held[:, None], labels=np.where(held, 2, examples.labels))
    one, other = (training.train(each, training.Recipe(), ~held).model for each in (examples, spoilt))
    assert np.array_equal(one.scaling.span, other.scaling.span)
    assert np.array_equal(one.weights["weights"], other.weights["weights"])


def test_labels_that_only_their_own_flight_explains_score_no_better_than_chance(table):
    examples = examples_of(table)
    flight = np.unique(examples.groups, return_inverse=True)[1]
    by_flight = replace(examples, features=("wave_height_m",), rows=1.0 * flight[:, None], labels=flight % 2)
    assert training.cross_validate(by_flight, training.Recipe("forest"))["accuracy_percent"] < 50


def test_pseudo_labels_are_right_and_the_doubtful_ones_lie_where_fixes_are_few(cli, tmp_path):
    truth = labelled_views(path := tmp_path / "set.csv", rows=900, unlabelled=0.85)
    examples = examples_of(path)
    trained = training.train(examples, training.Recipe(confidence=0.8))
    used = trained.accepted | (examples.labels != UNLABELLED)
    assert np.mean(np.array(examples.classes)[trained.labels] == truth[used]) > 0.97
    assert training.train(examples, training.Recipe(confidence=0.99)).accepted.sum() < trained.accepted.sum()

    picture = tmp_path / "fixes.png"
    summary = cli.json(
        "glare", "train", path, "--folds", 2, "--out", tmp_path / "m.npz", "--rejection-picture", picture
    )
    medians = {(row["receiver"], row["pseudo_labels"]): row["fixes_median"] for row in summary["rejection_analysis"]}
    assert (medians["outside", "accepted"], medians["outside", "rejected"], medians["inside", "rejected"]) == (7, 4, 12)
    assert sum(row["rows"] for row in summary["classes"]) == summary["labelled"] and picture.exists()


@pytest.mark.parametrize("method", ["forest", "svm"])
def test_shap_finds_the_feature_that_made_the_labels(cli, table, tmp_path, method):
    pytest.importorskip("shap")
    examples = examples_of(table)
    names = ("sun_elevation_deg", "sun_off_camera_deg", "wave_height_m")
    few = replace(examples, features=names, rows=examples.rows[:, [examples.features.index(n) for n in names]])
    stages = importances(training.train(few, training.Recipe(method)), 0)
    assert names[stages[0].mean_shap.sum(axis=1).argmax()] == "sun_off_camera_deg"
    if method == "forest":
        assert stages[1].features[-1] == "cascade_output"
        options = ("--method", method, "--folds", 2, "--picture", tmp_path / "shap.png")
        cli("glare", "train", table, *options, "--out", tmp_path / "m.npz")
        assert cv2.imread(str(tmp_path / "shap.png")).std() > 20


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda text: text.replace("severe", "awful"), (), "label 'awful' is not one of"),
        (lambda text: text.replace("none", "severe"), (), "needs rows labelled 'none'"),
        (str, ("--classes", 4), "'intermediate' is too coarse for 4 classes"),
        (str, ("--group-by", "month"), "every label is from one month"),
        (lambda text: text.replace("lost_share", "x"), ("--task", "classification"), "needs image features"),
    ],
)
def test_what_cannot_be_learnt_is_named(cli, table, tmp_path, change, options, message):
    table.write_text(change(table.read_text()))
    assert message in cli.error("glare", "train", table, *options, "--out", tmp_path / "m.npz")
    assert not (tmp_path / "m.npz").exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda arrays: {"format": "skyseam glare model 2"},
        lambda arrays: {"low": np.array([{}], object)},
        lambda arrays: {"any_children": arrays["any_children"] * 0},
        lambda arrays: {"any_feature": arrays["any_feature"] + 99},
        lambda arrays: {"any_shares": arrays["any_shares"] * np.nan},
        lambda arrays: {"classes": ["none", "awful", "severe"]},
        lambda arrays: {"method": "mlp"},
    ],
)
def test_a_damaged_or_pickled_model_is_refused_on_loading(table, tmp_path, damage):
    save_model(training.train(examples_of(table), training.Recipe("forest")).model, path := tmp_path / "m.npz")
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **arrays | damage(arrays))
    for broken in (path, table):
        with pytest.raises(InputError, match="not a sound model"):
            load_model(broken)
