"""The real daemon on the simulated rig for days or a year, with random faults, kills and power cuts: `make soak`."""

import pickle
from collections.abc import Callable, Iterable
from pathlib import Path

from bench.soak.audit import audit
from bench.soak.life import Findings, Life
from bench.soak.plan import draw_plan
from skyseam.drivers.sim.time import run_fast


def soak(
    scratch: Path,
    slots: int,
    faults: int,
    restarts: int,
    harms: int,
    seed: int,
    progress: Callable[[range], Iterable[int]] = iter,
) -> Findings:
    """STATE_DIRECTORY should name a scratch folder: a daemon that stops without its disk writes there."""
    plan = draw_plan(slots, faults, restarts, harms, seed)
    if (kept := scratch / "findings.pickle").exists():  # a folder that was kept is only audited again
        findings = pickle.loads(kept.read_bytes())
    else:
        life = Life(scratch / "data", plan, iter(progress(range(slots))))
        run_fast(life.live())
        kept.write_bytes(pickle.dumps(findings := life.findings))
    audit(scratch / "data", plan, findings)
    return findings
