"""Pictures of matches and of the compass."""

from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from skyseam.base.arrays import Array, column_azimuths_deg
from skyseam.base.text import printable
from skyseam.services.files import is_video, new_figure, read_image, save_figure
from skyseam.services.places.compass import Rotation
from skyseam.services.places.matching import Matches
from skyseam.services.places.reading import Traversal
from skyseam.services.places.search import look_up
from skyseam.services.places.truth import Truth, precision_recall

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MATRIX_SIDE = 500
_PAIRS_SHOWN = 6
_TILE_WIDTH = 240


def draw_matches(path: Path, references: Traversal, queries: Traversal, matches: Matches, truth: Truth | None) -> None:
    """The similarity matrix, the scores or the precision and recall, and pairs from the surest to the least sure."""
    figure = new_figure(13, 8.5)
    grid = figure.add_gridspec(2, 1, height_ratios=[3, 2])
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    matrix, side = above.subplots(1, 2)
    _draw_matrix(matrix, references, queries, matches)
    if truth is None:
        side.plot(matches.queries, matches.scores, ".", color="grey")
        side.plot(matches.queries[matches.accepted], matches.scores[matches.accepted], ".", color="tab:red")
        side.set(title="Scores (red: accepted)", xlabel="query", ylabel="score", ylim=(-0.02, 1))
    else:
        _, precision, recall = precision_recall(matches, truth)
        side.plot(recall, precision)
        side.set(title="Precision and recall", xlabel="recall, %", ylabel="precision, %", xlim=(0, 101), ylim=(0, 101))
    surest_first = np.argsort(-matches.scores)
    shown = surest_first[np.linspace(0, len(surest_first) - 1, min(_PAIRS_SHOWN, len(surest_first))).astype(int)]
    for column, row in enumerate(shown, 1):
        query, place = matches.queries[row], matches.places[row]
        axes = below.add_subplot(1, _PAIRS_SHOWN, column)
        axes.imshow(np.vstack([_tile(queries, query), np.full((4, _TILE_WIDTH, 3), 255), _tile(references, place)]))
        names = "\n".join(
            printable(name[-24:]) for name in (queries.places.names[query], references.places.names[place])
        )
        verdict = "accepted" if matches.accepted[row] else "not accepted"
        axes.set_title(f"{names}\n{matches.scores[row]:.2f}, {verdict}", fontsize=9)
        axes.set_axis_off()
    save_figure(figure, path)


def _draw_matrix(axes: "Axes", references: Traversal, queries: Traversal, matches: Matches) -> None:
    rows, columns = (
        np.arange(0, len(each.places), len(each.places) // _MATRIX_SIDE + 1) for each in (queries, references)
    )
    mean = queries.places.mean_like(references.places)
    similarity = [look_up(references.places, queries.places.description(int(row)), columns, mean) for row in rows]
    extent = (-0.5, len(references.places) - 0.5, len(queries.places) - 0.5, -0.5)
    axes.imshow(similarity, cmap="bone_r", aspect="auto", extent=extent, interpolation="nearest")
    for chosen, colour, label in ((~matches.accepted, "tab:orange", "best"), (matches.accepted, "tab:red", "accepted")):
        axes.plot(matches.places[chosen], matches.queries[chosen], ".", color=colour, markersize=3, label=label)
    axes.set(title="Similarity in the look-up (dark: alike)", xlabel="reference", ylabel="query")
    axes.legend(loc="upper right")


def _tile(traversal: Traversal, place: int) -> Array:
    """RGB. Of a saved map or a video, only the thumbnail is at hand."""
    path = traversal.paths[place]
    thumbnail = traversal.places["thumbnail"][place][..., 0]
    image = (thumbnail if path is None or is_video(path) else read_image(path)).astype(np.float32)
    height = int(np.clip(_TILE_WIDTH * image.shape[0] // image.shape[1], 8, 2 * _TILE_WIDTH))
    image = np.nan_to_num(cv2.resize(image, (_TILE_WIDTH, height), interpolation=cv2.INTER_AREA))
    low, high = np.percentile(image, [1, 97])
    shown = (255 * np.clip((image - low) / (high - low + 1e-9), 0, 1)).astype(np.uint8)
    return np.asarray(cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB if shown.ndim == 2 else cv2.COLOR_BGR2RGB))


def draw_compass(path: Path, first_deg: Array, second_deg: Array, rotation: Rotation) -> None:
    """The second skyline, turned to lie on the first."""
    figure = new_figure(11, 4)
    axes, azimuth_deg = figure.subplots(), column_azimuths_deg(len(first_deg))
    turned = np.interp(azimuth_deg - (rotation.angle_deg or 0), azimuth_deg, second_deg, period=360)
    axes.plot(azimuth_deg, first_deg, label="reference")
    axes.plot(azimuth_deg, turned, linewidth=1, label="view, turned")
    turn = "No rotation found" if rotation.angle_deg is None else f"Rotation {rotation.angle_deg:.2f}°"
    axes.set(title=f"{turn}, confidence {rotation.confidence:.2f}", xlim=(0, 360))
    axes.set(xlabel="azimuth in the reference, degrees", ylabel="elevation, degrees")
    axes.legend()
    save_figure(figure, path)
