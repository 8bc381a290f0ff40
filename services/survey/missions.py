"""MAVLink missions: QGroundControl's .plan, and the plain text of Mission Planner's .waypoints."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skyseam.base.errors import InputError
from skyseam.services.survey.drawing import Above, Drawing, Line, with_altitudes

WAYPOINT, SPLINE_WAYPOINT, JUMP = 16, 82, 177
TRIGGER_DISTANCE, TRIGGER_INTERVAL, START_CAPTURE, STOP_CAPTURE = 206, 214, 2000, 2001
CAMERA_COMMANDS = (TRIGGER_DISTANCE, TRIGGER_INTERVAL, START_CAPTURE, STOP_CAPTURE)
FRAMES: dict[int, Above] = {0: "sea", 3: "home", 10: "terrain", 5: "sea", 6: "home", 11: "terrain"}
_FRAME_OF = {"sea": 0, "home": 3, "terrain": 10}
_ALTITUDE_MODE_OF = {"home": 1, "sea": 2, "terrain": 4}  # QGroundControl's


@dataclass(frozen=True, eq=False)
class Item:
    command: int | None  # None for a pattern that only QGroundControl knows, such as a landing
    frame: int
    params: Sequence[float | None]  # the last three are latitude, longitude and altitude
    original: dict[str, Any] | None = None  # as a .plan had it
    in_pattern: bool = False

    @property
    def is_waypoint(self) -> bool:
        return self.command in (WAYPOINT, SPLINE_WAYPOINT) and any(self.params[4:6])

    @property
    def starts_camera(self) -> bool:
        is_periodic = self.command in (TRIGGER_DISTANCE, TRIGGER_INTERVAL) and (self.params[0] or 0) > 0
        return is_periodic or (self.command == START_CAPTURE and not self.params[2])

    def camera_off(self) -> "Item":
        return Item(STOP_CAPTURE if self.command == START_CAPTURE else self.command, self.frame, [0.0] * 7)


@dataclass(frozen=True)
class Mission:
    """What a mission has besides its transects, to be written back around them."""

    home: Sequence[float]  # latitude, longitude and altitude
    before: Sequence[Item] = ()
    after: Sequence[Item] = ()
    document: dict[str, Any] = field(default_factory=dict)  # a .plan's vehicle, fence and rally points


def read_waypoints(text: str) -> Drawing:
    """The first item is the home position."""
    items = []
    for number, line in enumerate(text.splitlines()[1:], 2):
        if (cells := line.split()) and not line.startswith("#"):
            if len(cells) < 11:
                raise ValueError(f"line {number} has {len(cells)} fields, not 12")
            params = [None if cell.lower() == "nan" else float(cell.replace(",", ".")) for cell in cells[4:11]]
            items.append(Item(int(cells[3]), int(cells[2]), params))
    if items and items[0].command == WAYPOINT and items[0].frame == 0:
        return _drawing(items[1:], [each or 0.0 for each in items[0].params[4:]], {})
    return _drawing(items, (), {})


def read_plan(document: dict[str, Any]) -> Drawing:
    entries = document["mission"]["items"]
    items = [item for entry in entries for item in _items(entry)]
    drawing = _drawing(items, document["mission"].get("plannedHomePosition", ()), document)
    for entry in entries:
        if entry.get("complexItemType") == "survey":
            drawing.areas.append([Line(with_altitudes([(lon, lat) for lat, lon in entry["polygon"]]))])
            camera = entry.get("TransectStyleComplexItem", {}).get("CameraCalc", {})
            drawing.spacing_m = camera.get("AdjustedFootprintSide")
    return drawing


def _items(entry: dict[str, Any], in_pattern: bool = False) -> Iterator[Item]:
    if entry["type"] == "SimpleItem":
        params = [*entry["params"], *entry.get("coordinate", ())]
        if len(params) != 7:
            raise ValueError(f"a mission item has {len(params)} parameters, not 7")
        yield Item(entry["command"], entry["frame"], params, entry, in_pattern)
    elif pattern := entry.get("TransectStyleComplexItem"):
        for inner in pattern["Items"]:
            yield from _items(inner, in_pattern=True)
    else:
        yield Item(None, 0, [None] * 7, entry)


def _drawing(items: list[Item], home: Sequence[float], document: dict[str, Any]) -> Drawing:
    """The transects are where the camera runs. In a mission that never starts it, they are all the waypoints."""
    runs = _camera_runs(items) or [(None, [at for at, item in enumerate(items) if item.is_waypoint])]
    drawing = Drawing()
    for camera_on, rows in runs:
        if len(frames := {FRAMES.get(items[at].frame) for at in rows}) > 1 or None in frames:
            raise ValueError(f"the altitudes from item {rows[0] + 1} on are in a local frame, or in several")
        points = np.array([[items[at].params[index] for index in (5, 4, 6)] for at in rows], float)
        if rows:
            drawing.lines.append(Line(points, above=frames.pop() or "sea", camera_on=camera_on))
    if not (used := {at for _, rows in runs for at in rows}):
        return drawing

    def kept(part: list[Item]) -> list[Item]:
        return [item for item in part if item.command not in (*CAMERA_COMMANDS, JUMP) and not item.in_pattern]

    first, last = min(used), max(used)
    drawing.mission = Mission(home, kept(items[:first]), kept(items[last + 1 :]), document)
    lost = sum(
        item.command == JUMP or (item.command not in CAMERA_COMMANDS and (first < at < last or item.in_pattern))
        for at, item in enumerate(items)
        if at not in used
    )
    if lost:
        drawing.notes.append(f"{lost} mission items between the transects, such as turnarounds, are left out.")
    return drawing


def _camera_runs(items: list[Item]) -> list[tuple[Item | None, list[int]]]:
    """The command that starts the camera, and the waypoints from there until it stops."""
    runs: list[tuple[Item | None, list[int]]] = []
    running, reached = False, []
    for at, item in enumerate(items):
        if item.is_waypoint:
            reached = [at]
            if running:
                runs[-1][1].append(at)
        elif item.command in CAMERA_COMMANDS and item.starts_camera != running:
            running = item.starts_camera
            if running:
                runs.append((item, reached.copy()))
    return [run for run in runs if len(run[1]) > 1]


def _mission_items(lines: Sequence[Line], mission: Mission) -> list[Item]:
    items = list(mission.before)
    for line in lines:
        if np.isnan(line.points[:, 2]).any():
            raise InputError(f"a mission needs altitudes, and transect {line.name} has none. Give --altitude-m")
        first, *rest = (
            Item(WAYPOINT, _FRAME_OF[line.above], [0, 0, 0, None, round(lat, 8), round(lon, 8), alt_m])
            for lon, lat, alt_m in line.points.tolist()
        )
        items += [first, line.camera_on, *rest, line.camera_on.camera_off()] if line.camera_on else [first, *rest]
    return [*items, *mission.after]


def waypoints_text(lines: Sequence[Line], mission: Mission) -> str:
    rows = ["QGC WPL 110"]
    for index, item in enumerate([Item(WAYPOINT, 0, [0, 0, 0, 0, *mission.home]), *_mission_items(lines, mission)]):
        if item.command is None:
            raise InputError("the mission has a QGroundControl pattern that .waypoints cannot hold. Write a .plan")
        params = [f"{each or 0:.8f}" for each in item.params]
        rows.append("\t".join(map(str, [index, int(index == 0), item.frame, item.command, *params, 1])))
    return "\n".join(rows) + "\n"


def plan_text(lines: Sequence[Line], mission: Mission, speed_mps: float) -> str:
    entries = [_entry(item, number) for number, item in enumerate(_mission_items(lines, mission), 1)]
    generic = {"version": 2, "firmwareType": 0, "vehicleType": 0, "cruiseSpeed": speed_mps, "hoverSpeed": speed_mps}
    route = {"plannedHomePosition": list(mission.home), "globalPlanAltitudeMode": 0, "items": entries}  # 0 is mixed
    empty = {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "skyseam",
        "geoFence": {"version": 2, "circles": [], "polygons": []},
        "rallyPoints": {"version": 2, "points": []},
    }
    document = empty | mission.document | {"mission": generic | mission.document.get("mission", {}) | route}
    return json.dumps(document, indent=2) + "\n"


def _entry(item: Item, number: int) -> dict[str, Any]:
    if item.original:
        return item.original if item.command is None else item.original | {"doJumpId": number}
    entry: dict[str, Any] = {
        "type": "SimpleItem",
        "command": item.command,
        "frame": item.frame,
        "params": list(item.params),
    }
    if item.is_waypoint and item.frame in FRAMES:
        mode = _ALTITUDE_MODE_OF[FRAMES[item.frame]]
        entry |= {"Altitude": item.params[6], "AltitudeMode": mode, "AMSLAltAboveTerrain": None}
    return entry | {"autoContinue": True, "doJumpId": number}
