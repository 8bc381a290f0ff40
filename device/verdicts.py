"""Go or no-go. Every verdict comes from a running daemon's answers, so it is the real path that is checked."""

from collections.abc import Iterable, Iterator

from msgspec import Struct, structs

from skyseam.base.messages import Capture, Event
from skyseam.device.requests import BracketTest
from skyseam.device.state import Live
from skyseam.device.wording import figure, labelled, receiver_summary

MOST_APART_M = 100.0
DARK, BRIGHT = 0.002, 0.98  # mean levels, as shares of the sensor's range
FEW_SATELLITES = 6  # under an open sky even GPS alone gives more
SWAP_REMEDY = "Swap them with the console's 'config swap', or give the outside antenna a clear view of the sky"
CLEAR_THE_VIEW = "Unless it is fog, clear the lenses and any mirror or dome of caps, snow, dew or dirt"


class Verdict(Struct, frozen=True):
    name: str
    ok: bool
    detail: str
    remedy: str = ""


class Room(Struct, frozen=True):
    free_mb: float
    reserve_mb: float
    mb_a_day: float | None = None


class Trial(Struct, frozen=True):
    brackets: dict[str, BracketTest | str]  # each camera's test bracket, or why there is none
    capture: Capture | None


def is_settled(live: Live) -> bool:
    """Whether waiting longer for the receivers would tell no more."""
    is_compared = len(live.receivers) < 2 or live.separation_m is not None
    is_compared |= any(each.part == "position" for each in live.problems)
    return all(each.fix for each in live.receivers.values()) and is_compared and live.time_source != "system"


def looks_swapped(outside: int, inside: int) -> bool:
    """By the satellites in each receiver's fix."""
    return outside <= FEW_SATELLITES and inside >= outside + FEW_SATELLITES


def satellite_counts(outside: int, inside: int) -> str:
    return f"{outside} satellites outside, {inside} inside"


def verdicts(live: Live, problems: Iterable[Event], room: Room, trial: Trial) -> list[Verdict]:
    """Failures first."""
    faults = {each.part: Verdict(each.part, False, each.message, each.remedy) for each in problems}
    found = [*(_camera(name, test) for name, test in trial.brackets.items()), *_receivers(live), *_unit(live, room)]
    if trial.capture and (skyline := trial.capture.skyline):
        is_clear = set(skyline.flags.split()) <= {"dew"}  # a small sensor or a soft lens alone can earn that flag
        detail = f"is flagged: {skyline.flags}" if skyline.flags else "has a clear skyline"
        found.append(Verdict("lens", is_clear, f"a test capture {detail}", CLEAR_THE_VIEW))
    # A recorded fault says more than its symptom does.
    found = [*(each for each in found if each.name not in faults), *faults.values()]
    return [structs.replace(each, remedy="") if each.ok else each for each in sorted(found, key=lambda each: each.ok)]


def verdict_lines(checks: list[Verdict]) -> Iterator[str]:
    for each in checks:
        yield from labelled("ok" if each.ok else "FAILED", f"{each.name}: {each.detail}")
        yield from labelled("", f"-> {each.remedy}") if each.remedy else ()
    yield "GO" if all(each.ok for each in checks) else "NO-GO"


def _camera(name: str, test: BracketTest | str) -> Verdict:
    if isinstance(test, str):
        return Verdict(name, False, test, "Check its connection, and its section of the config")
    sensor, steps = test.sensor, test.steps
    if steps[-1].mean < DARK:
        return Verdict(name, False, "its longest exposure is black", "Take the lens cap off, and check by daylight")
    if steps[0].mean > BRIGHT:
        return Verdict(name, False, "its shortest exposure is saturated", "Check its filter, or lower its gain")
    return Verdict(name, True, f"{sensor.model} {sensor.width}x{sensor.height}, {len(steps)} exposures as asked")


def _receivers(live: Live) -> Iterator[Verdict]:
    for role, receiver in live.receivers.items():
        remedy = "Give its antenna a clear view of the sky. A cold start takes some minutes"
        yield Verdict(role, bool(receiver.fix), receiver_summary(receiver), remedy)
    if len(live.receivers) == 2 and all(each.fix for each in live.receivers.values()):
        agree = live.separation_m is not None and live.separation_m < MOST_APART_M
        remedy = "Set both receivers to WGS 84, and move the inside antenna nearer to a window"
        yield Verdict("agreement", agree, f"{figure(live.separation_m, '.0f', ' m')} apart", remedy)
        outside, inside = (live.receivers[role].satellites for role in ("outside", "inside"))
        if outside is not None and inside is not None and looks_swapped(outside, inside):
            yield Verdict("receivers", False, f"they look swapped: {satellite_counts(outside, inside)}", SWAP_REMEDY)


def _unit(live: Live, room: Room) -> Iterator[Verdict]:
    if live.simulated:
        yield Verdict("simulated", True, f"{', '.join(live.simulated)}; the real ones were not checked")
    remedy = "Wait for a fix, or set it with the console's 'time'"
    yield Verdict("clock", live.time_source != "system", f"from {live.time_source}", remedy)

    days = max(room.free_mb - room.reserve_mb, 0) / (room.mb_a_day or live.outing.assumed_mb_a_day)
    remedy = f"Collect, then use the console's 'free': {live.mode} mode needs room for {live.outing.days:g} days"
    yield Verdict("disk", days >= live.outing.days, f"{room.free_mb / 1e3:.1f} GB free, about {days:.0f} days", remedy)

    dipped = live.board.undervoltage_since_boot
    detail = "the voltage has dipped since boot" if dipped else "no dip in the voltage has been seen"
    remedy = "Use a stronger supply and a short cable, and reboot"
    is_blind = dipped is None and live.board.undervoltage is None
    yield Verdict("power", not dipped, "this board cannot tell" if is_blind else detail, remedy)

    if "uv" in live.cameras:
        calibration = live.calibration
        north = "with true north" if calibration.north_known else "azimuths are relative until north is calibrated"
        detail = f"{calibration.id}, {north}" if calibration.id else "no mirror or lens circle has been found"
        remedy = "By daylight, take a capture or run: skyseam calibrate"
        yield Verdict("calibration", bool(calibration.id), detail, remedy)
