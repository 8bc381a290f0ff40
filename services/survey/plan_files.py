"""A plan in the formats of navigators, ground stations and GIS, and as a page for the pilot."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from skyseam.base.arrays import Array
from skyseam.base.text import iso_time, printable
from skyseam.services.files import gpx, refuse_to_overwrite, write_bytes, write_table
from skyseam.services.survey import gis, missions
from skyseam.services.survey.drawing import Line
from skyseam.services.survey.sorties import Scheduler, Sortie, lost_share

GARMIN_LEGS = 49  # a G1000 holds 100 waypoints in a flight plan
GARMIN = "http://www8.garmin.com/xmlschemas/FlightPlan/v1"


@dataclass(frozen=True, eq=False)
class FlownLeg:
    line: Line  # in the direction of flight
    start_s: float
    end_s: float
    course_deg: float
    heading_deg: float
    length_m: float
    level: float


@dataclass(frozen=True, eq=False)
class Programme:
    """Every sortie's legs, with their names and altitudes."""

    scheduler: Scheduler
    sorties: Sequence[Sortie]
    legs: list[list[FlownLeg]]  # by sortie
    title: str

    @classmethod
    def of(cls, scheduler: Scheduler, sorties: Sequence[Sortie], title: str, alt_m: float | None) -> "Programme":
        """`alt_m`, above the take-off point, replaces the file's altitudes. Unnamed legs are numbered as flown."""
        survey, number, legs = scheduler.survey, 0, []
        model = [*survey.drawing.lines, *(area[0] for area in survey.drawing.areas)][0]  # for lines over an area
        taken = {line.name for line in survey.lines}
        for plan in (sortie.plan for sortie in sorties):
            flown = []
            for row, index in enumerate(plan.legs.line.tolist()):
                if index < 0:
                    points = np.column_stack([plan.lon[row], plan.lat[row], np.full(2, model.points[:, 2].max())])
                    line = replace(model, points=points, name="")
                else:
                    line = survey.lines[index]
                    line = replace(line, points=line.points[::-1]) if plan.legs.flipped[row] else line
                if alt_m is not None:
                    points = np.column_stack([line.points[:, :2], np.full(len(line.points), alt_m)])
                    line = replace(line, points=points, above="home")
                while f"L{(number := number + 1)}" in taken and not line.name:
                    pass
                figures = *plan.utc_s[row], plan.course_deg[row], plan.heading_deg[row], plan.length_m[row]
                line = replace(line, name=printable(line.name) or f"L{number}")
                flown.append(FlownLeg(line, *map(float, (*figures, plan.level[row]))))
            legs.append(flown)
        return cls(scheduler, sorties, legs, printable(title))

    def above_sea(self, line: Line) -> Array:
        """Its points. Where the height of the ground is not known, that is taken to be the sea."""
        mission = self.scheduler.survey.drawing.mission
        home_m = mission.home[2] if mission and len(mission.home) > 2 and line.above == "home" else 0.0
        return np.asarray(line.points + np.array([0, 0, home_m]))

    def columns(self) -> dict[str, Array]:
        """A row for each leg. The names fit a shapefile's ten letters."""
        rows = [
            {
                "name": leg.line.name,
                "sortie": sortie,
                "order": order,
                "time": round(leg.start_s),
                "end_time": round(leg.end_s),
                "course_deg": round(leg.course_deg, 1),
                "nose_deg": round(leg.heading_deg, 1),
                "length_km": round(leg.length_m / 1e3, 4),
                "alt_m": leg.line.points[0, 2],
                "alt_above": leg.line.above if np.isfinite(leg.line.points[0, 2]) else "",
                "lost_share": round(leg.level, 4),
            }
            for sortie, legs in enumerate(self.legs, 1)
            for order, leg in enumerate(legs, 1)
        ]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def write_plans(paths: Sequence[Path], programme: Programme, source: Path) -> tuple[list[Path], list[str]]:
    """The files written, and notes. A format that holds one route gets a numbered file for each."""
    texts: dict[Path, str] = {}
    notes = []
    for path in paths:
        routes = _texts(path.suffix.lower(), programme)
        numbered = [path.with_stem(f"{path.stem}-{number:02}") for number in range(1, len(routes) + 2)]
        texts |= {path: routes[0]} if len(routes) == 1 else dict(zip(numbered, routes, strict=False))
        rivals = (path, numbered[-1]) if len(routes) > 1 else numbered[: len(routes)]
        if stale := [each.name for each in rivals if each.exists()]:
            notes.append(f"{' and '.join(stale)} is left from an earlier plan, and is no part of this one.")
        if path.suffix.lower() in (".plan", ".waypoints"):
            lacks = "" if programme.scheduler.survey.drawing.mission else " It has no take-off, trigger or landing."
            notes.append(f"Check {path.name} in the ground station: moves between legs are straight.{lacks}")
    refuse_to_overwrite(texts, [source])
    tables = [path for path in paths if path.suffix.lower() in (".csv", *gis.DRIVERS)]
    for path in tables:
        (_write_csv if path.suffix.lower() == ".csv" else _write_gis)(path, programme)
    for path, text in texts.items():
        write_bytes(path, text.encode())
    return [*tables, *texts], notes


def _texts(suffix: str, programme: Programme) -> list[str]:
    routes = [[leg.line for leg in legs] for legs in programme.legs]
    scheduler = programme.scheduler
    mission = scheduler.survey.drawing.mission or missions.Mission(())
    if len(mission.home) != 3:
        place = scheduler.limits.base or routes[0][0].points[0, 1::-1].tolist()
        mission = replace(mission, home=[*place, 0.0])
    match suffix:
        case ".gpx":
            return ["".join(gpx.document("1.1", _gpx_routes(programme)))]
        case ".plan":
            return [missions.plan_text(lines, mission, scheduler.flight.airspeed_mps) for lines in routes]
        case ".waypoints":
            return [missions.waypoints_text(lines, mission) for lines in routes]
        case ".fpl":
            return list(_garmin_plans(programme))
        case ".html":
            return [_pilot_page(programme)]
    return []


def _gpx_routes(programme: Programme) -> Iterator[str]:
    """Each leg's start and end in turn: L1A, L1B, L2A and so on."""
    for number, (sortie, legs) in enumerate(zip(programme.sorties, programme.legs, strict=True), 1):
        name = f"Sortie {number}" if len(programme.legs) > 1 else "Survey"
        yield f"<rte><name>{name}</name>"
        yield f"<desc>Expected to lose {sortie.plan.lost_share:.1%} of the view to glare</desc>\n"
        for leg in legs:
            ends = programme.above_sea(leg.line)[[0, -1]].tolist()
            for letter, utc_s, (lon, lat, alt_m) in zip("AB", (leg.start_s, leg.end_s), ends, strict=True):
                fields: dict[str, object] = {"ele": round(alt_m, 2)} if np.isfinite(alt_m) else {}
                fields |= {"time": iso_time(round(utc_s), "seconds"), "name": leg.line.name + letter}
                if letter == "A":
                    fields["desc"] = f"Course {leg.course_deg:.0f}, heading {leg.heading_deg:.0f}"
                yield gpx.point("rtept", lat, lon, fields)
        yield "</rte>\n"


def _write_csv(path: Path, programme: Programme) -> None:
    """A row for each end of each leg."""
    legs = programme.columns()
    ends = np.concatenate([leg.line.points[[0, -1]] for each in programme.legs for leg in each])
    columns = {name: np.repeat(values, 2) for name, values in legs.items() if name not in ("name", "end_time")}
    names = [name + letter for name in legs["name"].tolist() for letter in "AB"]
    place: dict[str, Any] = {
        "name": names,
        "lat": ends[:, 1],
        "lon": ends[:, 0],
        "transect": np.repeat(legs["name"], 2),
    }
    times_s = np.column_stack([legs["time"], legs["end_time"]]).ravel()
    write_table(path, place | columns | {"time": times_s, "alt_m": ends[:, 2]})


def _write_gis(path: Path, programme: Programme) -> None:
    shapely, columns = gis.load_shapely(), programme.columns()
    lines = [programme.above_sea(leg.line) for legs in programme.legs for leg in legs]
    has_altitudes = all(np.isfinite(points).all() for points in lines)
    if path.suffix.lower() == ".kml":
        columns["altitudeMode"] = np.full(len(lines), "absolute" if has_altitudes else "clampToGround")
    else:
        for points in lines:
            points[:, 0] = gis.unwrapped(points[:, 0], points[0, 0])
    geometries = np.array([shapely.linestrings(points[:, : 2 + has_altitudes]) for points in lines])
    gis.write_layers(path, {"plan": gis.Layer("LineString Z" if has_altitudes else "LineString", geometries, columns)})


def garmin_names(programme: Programme) -> dict[str, str]:
    """For each leg, four capitals or digits: with A or B that is all that older units show."""
    names = [leg.line.name for legs in programme.legs for leg in legs]
    short = [re.sub(r"[^A-Z0-9]", "", name.upper()) for name in names]
    if len(set(short)) < len(short) or not all(0 < len(each) <= 4 for each in short):
        short = [f"{number:04}" for number in range(1, len(names) + 1)]
    return dict(zip(names, short, strict=True))


def _garmin_plans(programme: Programme) -> Iterator[str]:
    def add(parent: ElementTree.Element, tag: str, **children: object) -> ElementTree.Element:
        element = ElementTree.SubElement(parent, tag)
        for name, text in children.items():
            ElementTree.SubElement(element, name.replace("_", "-")).text = str(text)
        return element

    names, kind = garmin_names(programme), "USER WAYPOINT"
    for number, legs in enumerate(programme.legs, 1):
        for part, first in enumerate(range(0, len(legs), GARMIN_LEGS), 1):
            root = ElementTree.Element("flight-plan", xmlns=GARMIN)
            title = f"SORTIE {number}" + (f" PART {part}" if len(legs) > GARMIN_LEGS else "")
            table, route = add(root, "waypoint-table"), add(root, "route", route_name=title, flight_plan_index=1)
            for line in (leg.line for leg in legs[first : first + GARMIN_LEGS]):
                comment = re.sub(r"[^A-Z0-9/]+", " ", line.name.upper())[:25].strip()
                for letter, (lon, lat, _) in zip("AB", line.points[[0, -1]].tolist(), strict=True):
                    name, place = names[line.name] + letter, {"lat": f"{lat:.6f}", "lon": f"{lon:.6f}"}
                    add(table, "waypoint", identifier=name, type=kind, country_code="", **place, comment=comment)
                    add(route, "route-point", waypoint_identifier=name, waypoint_type=kind, waypoint_country_code="")
            ElementTree.indent(root)
            yield f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _pilot_page(programme: Programme) -> str:
    from jinja2 import Environment, PackageLoader

    zone: tzinfo = programme.scheduler.limits.zone
    environment = Environment(loader=PackageLoader("skyseam.services.survey"), autoescape=True)
    environment.filters["clock"] = lambda utc_s: f"{datetime.fromtimestamp(round(utc_s), zone):%H:%M}"
    environment.filters["minutes"] = _degrees_and_minutes
    everything = np.concatenate([sortie.plan.legs.ends for sortie in programme.sorties])
    return environment.get_template("pilot.html").render(
        title=programme.title,
        zone=zone,
        flight=programme.scheduler.flight,
        lost_share=lost_share(programme.sorties),
        short_names=garmin_names(programme),
        sorties=[
            {"sortie": sortie, "legs": legs, "map": _map(sortie.plan.legs.ends, everything)}
            for sortie, legs in zip(programme.sorties, programme.legs, strict=True)
        ],
    )


def _degrees_and_minutes(angle_deg: float, sides: str) -> str:
    degrees, minutes = divmod(round(abs(angle_deg) * 60, 3), 60)
    return f"{sides[int(angle_deg < 0)]} {degrees:0{2 + (sides == 'EW')}.0f}\N{DEGREE SIGN} {minutes:06.3f}'"


def _map(ends: Array, everything: Array) -> dict[str, Any]:
    """Legs as x1, y1, x2 and y2 in a frame of 600 by 300 about this sortie, with north up."""
    centre = complex(*((axis.min() + axis.max()) / 2 for axis in (ends.real, ends.imag)))
    scale = 0.88 / max(np.ptp(ends.imag) / 600, np.ptp(ends.real) / 300)

    def drawn(legs: Array) -> list[list[float]]:
        points = (legs - centre) * scale
        near = points[(abs(points) < 1000).any(axis=1)]
        return list(np.stack([300 + near.imag, 150 - near.real], axis=-1).reshape(-1, 4).round(1).tolist())

    return {"legs": drawn(ends), "others": drawn(everything), "width_km": 0.6 / scale}
