"""Writing a study's folder."""

import shutil
import tempfile
from pathlib import Path

from skyseam.services.files import PARTIAL_PREFIX, save_figure, write_chunks, write_rows
from skyseam.services.skyline import save_separator
from skyseam.services.study import plots, tables
from skyseam.services.study.labels import file_stem
from skyseam.services.study.run import Case, Study

SHOWN = ("pooled", "per_image", "sun", "ground_alone")
FIGURES = {"density": plots.density_figure, "rates": plots.box_figure, "grid": plots.grid_figure}


def write_results(study: Study, out: Path, with_plots: bool = True) -> dict[str, list[tables.Row]]:
    """Nothing in `out` changes until every file is ready. Returns the tables that are short enough to print."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=out) as name:
        scratch = Path(name)
        shown = {table: list(tables.TABLES[table][0](study)) for table in SHOWN}
        for table, (rows, columns) in tables.TABLES.items():
            write_rows(scratch / f"{table}.csv", [*Case._fields, *columns], shown.get(table) or rows(study))
        write_chunks(scratch / "grid.csv", [*Case._fields, *tables.GRID_COLUMNS], tables.grid(study))
        for case, trial in study.trials.items():
            for method, separator in {**trial.trained, **trial.local}.items():
                folder = scratch / "separators" / case.window / file_stem(case.group)
                save_separator(folder / f"{method}.json", separator)
        for window in dict.fromkeys(case.window for case in study.trials) if with_plots else ():
            for kind, draw in FIGURES.items():
                save_figure(draw(study, window), scratch / f"{kind}-{window}.png")
        shutil.copytree(scratch, out, copy_function=shutil.move, dirs_exist_ok=True)
    return shown
