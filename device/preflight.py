"""Go or no-go. Every verdict comes from a running daemon's answers, so it is the real path that is checked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from skyseam.device.wording import Facts, figure, labelled, receiver_summary

MOST_APART_M = 100.0
DAYS_WANTED = {"station": 30.0, "flight": 1.0, "route": 0.25}
ASSUMED_MB_A_DAY = {"station": 500.0, "flight": 500.0, "route": 8000.0}  # until the folder shows its own rate
DARK, BRIGHT = 0.002, 0.98  # mean levels, as shares of the sensor's range


@dataclass(frozen=True)
class Verdict:
    name: str
    ok: bool
    detail: str
    remedy: str = ""


def is_settled(status: Facts) -> bool:
    """Whether waiting longer for the receivers would tell no more."""
    receivers = status["receivers"].values()
    is_compared = len(receivers) < 2 or status["separation_m"] is not None
    return all(each["fix"] for each in receivers) and is_compared and status["time_source"] != "system"


def verdicts(status: Facts, camera_tests: Mapping[str, Facts | str]) -> list[dict[str, Any]]:
    """`camera_tests` holds each camera's test bracket, or why there is none."""
    problems = {each["part"]: each for each in status["problems"]}
    found = [*(_camera(name, test) for name, test in camera_tests.items()), *_receivers(status), *_unit(status)]
    # A recorded fault says more than its symptom does.
    found = [each for each in found if each.name not in problems]
    found += [Verdict(part, False, each["message"], each["remedy"]) for part, each in problems.items()]
    return [{**vars(each), "remedy": "" if each.ok else each.remedy} for each in sorted(found, key=lambda v: v.ok)]


def verdict_lines(summary: Facts) -> Iterator[str]:
    for each in summary["checks"]:
        yield from labelled("ok" if each["ok"] else "FAILED", f"{each['name']}: {each['detail']}")
        yield from labelled("", f"-> {each['remedy']}") if each["remedy"] else ()
    yield "GO" if all(each["ok"] for each in summary["checks"]) else "NO-GO"


def _camera(name: str, test: Facts | str) -> Verdict:
    if isinstance(test, str):
        return Verdict(name, False, test, "Check its ribbon cable, and its id in the config")
    sensor, steps = test["sensor"], test["steps"]
    if steps[-1]["mean"] < DARK:
        return Verdict(name, False, "its longest exposure is black", "Take the lens cap off, and check by daylight")
    if steps[0]["mean"] > BRIGHT:
        return Verdict(name, False, "its shortest exposure is saturated", "Check its filter, or lower its gain")
    return Verdict(
        name, True, f"{sensor['model']} {sensor['width']}x{sensor['height']}, {len(steps)} exposures as asked"
    )


def _receivers(status: Facts) -> Iterator[Verdict]:
    for role, receiver in status["receivers"].items():
        remedy = "Give its antenna a clear view of the sky. A cold start takes some minutes"
        yield Verdict(role, bool(receiver["fix"]), receiver_summary(receiver), remedy)
    if len(status["receivers"]) == 2 and all(each["fix"] for each in status["receivers"].values()):
        apart_m = status["separation_m"]
        remedy = "Set both receivers to WGS 84, and move the inside antenna nearer to a window"
        yield Verdict(
            "agreement", apart_m is not None and apart_m < MOST_APART_M, f"{figure(apart_m, '.0f', ' m')} apart", remedy
        )


def _unit(status: Facts) -> Iterator[Verdict]:
    mode, board = status["mode"], status["board"]
    if status["simulated"]:
        yield Verdict("simulated", True, f"{', '.join(status['simulated'])}; the real ones were not checked")
    remedy = "Wait for a fix, or set it with the console's 'time'"
    yield Verdict("clock", status["time_source"] != "system", f"from {status['time_source']}", remedy)

    days = max(status["free_mb"] - status["reserve_mb"], 0) / (status.get("mb_a_day") or ASSUMED_MB_A_DAY[mode])
    remedy = f"Free some space: {mode} mode should have room for {DAYS_WANTED[mode]:g} days"
    yield Verdict(
        "disk", days >= DAYS_WANTED[mode], f"{status['free_mb'] / 1e3:.1f} GB free, about {days:.0f} days", remedy
    )

    dipped = board["undervoltage_since_boot"]
    detail = (
        "this board cannot tell" if dipped is None else f"the voltage has {'' if dipped else 'not '}dipped since boot"
    )
    yield Verdict("power", not dipped, detail, "Use a stronger supply and a short cable, and reboot")

    if "uv" in status["cameras"]:
        calibration = status["calibration"]
        north = "with true north" if calibration["north_known"] else "azimuths are relative until north is calibrated"
        detail = f"{calibration['id']}, {north}" if calibration["id"] else "the mirror has not been found"
        yield Verdict(
            "calibration", bool(calibration["id"]), detail, "By daylight, take a capture or run: skyseam calibrate"
        )
