"""`python -m bench [AREA...]` prints the rows of each bench/AREA_bench.py, on one core."""

import os
import sys
from importlib import import_module
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

areas = sys.argv[1:] or sorted(path.stem.removesuffix("_bench") for path in Path(__file__).parent.glob("*_bench.py"))
print("| Area | Measure | skyseam | Peer | Peer / skyseam | Goal |\n|---|---|---|---|---|---|")
for area in areas:
    for row in import_module(f"bench.{area}_bench").rows():
        peer = "" if row.theirs is None else f"{row.peer}: {row.theirs:.4g} {row.unit}"
        ratio = "" if row.theirs is None else f"{row.theirs / row.ours:.1f}"
        print(f"| {area} | {row.name} | {row.ours:.4g} {row.unit} | {peer} | {ratio} | {row.goal} |", flush=True)
