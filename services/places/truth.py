"""Matches and features, measured against ground truth."""

from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.files import folded, read_table
from skyseam.services.places.matching import Matches


@dataclass(frozen=True)
class Truth:
    places: dict[int, list[int]]  # the right places of each query that has any
    tolerance: int

    @classmethod
    def aligned(cls, queries: int, places: int, tolerance: int) -> "Truth":
        return cls({query: [query] for query in range(min(queries, places))}, tolerance)

    @classmethod
    def read(cls, path: Path, queries: list[str], places: list[str], tolerance: int) -> "Truth":
        """A table of `query,reference`. A query with no reference, or no row, is of a place never seen."""
        table, right = read_table(path, ["query", "reference"]), dict[int, list[int]]()
        numbers = {"query": _numbered(queries), "reference": _numbered(places)}

        def number(row: int, column: str) -> int:
            name = table.text(column)[row]
            for spelling in (name, folded(name), folded(PurePath(name.replace("\\", "/")).name)):
                if spelling in numbers[column]:
                    return numbers[column][spelling]
            raise table.error(row, column, "is not the name of any of those images")

        for row, reference in enumerate(table.text("reference")):
            query = number(row, "query")
            if reference:
                right.setdefault(query, []).append(number(row, "reference"))
        return cls(right, tolerance)

    def frames_off(self, queries: Array, places: Array) -> Array:
        """How far each place is from the nearest right one; infinite for a query that has none."""
        pairs = zip(queries.tolist(), places.tolist(), strict=True)
        return np.array(
            [min((abs(place - each) for each in self.places.get(query, ())), default=np.inf) for query, place in pairs]
        )

    def is_right(self, queries: Array, places: Array) -> Array:
        return self.frames_off(queries, places) <= self.tolerance

    def recall_percent(self, queries: Array, places: Array) -> float:
        return 100 * int(self.is_right(queries, places).sum()) / len(self.places) if self.places else np.nan


def _numbered(names: list[str]) -> dict[str, int]:
    exact = {name: number for number, name in enumerate(names)}
    return {folded(name): number for name, number in exact.items()} | exact


def precision_recall(matches: Matches, truth: Truth) -> tuple[Array, Array, Array]:
    """Each score, from the highest down, and the precision and recall in percent of accepting all from there up."""
    order = np.argsort(-matches.scores)
    scores, right = matches.scores[order], np.cumsum(truth.is_right(matches.queries, matches.places)[order])
    last_of_tie = np.flatnonzero(np.diff(scores, append=-np.inf))
    return (
        scores[last_of_tie],
        100 * right[last_of_tie] / (last_of_tie + 1),
        100 * right[last_of_tie] / max(len(truth.places), 1),
    )


def measure(matches: Matches, truth: Truth) -> dict[str, Any]:
    scores, precision, recall = precision_recall(matches, truth)
    at_tenths = np.unique(np.searchsorted(recall, np.arange(10, 101, 10)).clip(max=len(recall) - 1))[: len(recall)]
    return {
        "recall_at_1_percent": truth.recall_percent(matches.queries, matches.places),
        "recall_at_full_precision_percent": recall[precision == 100].max(initial=0) if truth.places else np.nan,
        "wrongly_accepted": int((matches.accepted & ~truth.is_right(matches.queries, matches.places)).sum()),
        "precision_recall": [
            {"score": scores[row], "precision_percent": precision[row], "recall_percent": recall[row]}
            for row in at_tenths
        ],
    }
