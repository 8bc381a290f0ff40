import calendar
import configparser
from datetime import date

import numpy as np
import pytest
from written_skylines import AZIMUTH_DEG, write_skylines

# Walls that tell every direction apart: the east one is the highest, and north lies below the level.
WALLS = np.select([abs(AZIMUTH_DEG - centre) < 10 for centre in (90, 180, 270)], [30, 20, 10], -2.0)


def months(cli, folder, elevation_deg, site=(52.04, 8.49)):
    return cli.json("horizon", write_skylines(folder, [elevation_deg], site=site))["months"]


def points(path, separator=" "):
    lines = [line for line in path.read_text("ascii").splitlines() if not line.startswith(("#", "horizon"))]
    return {float(azimuth): float(height) for azimuth, height in (line.split(separator) for line in lines)}


@pytest.mark.parametrize("site", [(52.04, 8.49), (-33.9, 151.2)])
def test_sun_hours_behind_a_level_wall_agree_with_astral(cli, tmp_path, site):
    astral = pytest.importorskip("astral")
    from astral.sun import SunDirection, time_at_elevation

    found = months(cli, tmp_path, np.full(360, 10), site)
    for month in (1, 6, 9):
        hours = 0
        for day in range(1, calendar.monthrange(2026, month)[1] + 1):
            up, down = (
                time_at_elevation(astral.Observer(*site), 10, date(2026, month, day), way)
                for way in (SunDirection.RISING, SunDirection.SETTING)
            )
            hours += (down - up).total_seconds() / 3600 % 24
        assert found[month - 1]["sun_hours"] == pytest.approx(hours, rel=0.004)


def test_a_wall_to_the_east_takes_half_the_day_and_the_polar_night_all(cli, tmp_path):
    for month in months(cli, tmp_path / "east", np.where(AZIMUTH_DEG < 180, 44, 0), (72, 20)):
        assert month["sun_hours"] == pytest.approx(month["open_sky_hours"] / 2, abs=2.5)  # days lengthen as they go
    arctic = months(cli, tmp_path / "open", np.zeros(360), (78, 15))
    assert (arctic[5]["sun_hours"], arctic[11]["sun_hours"]) == (720, 0)


def test_sun_over_a_skyline_that_leaves_the_mirror_is_uncertain(cli, tmp_path):
    june = months(cli, tmp_path, np.full(360, 45))[5]
    assert june["uncertain_hours"] == june["sun_hours"] > 150


def test_without_a_position_sun_hours_need_the_site(cli, tmp_path):
    write_skylines(tmp_path, [WALLS], site=None)
    assert cli.json("horizon", tmp_path)["months"] == []
    assert len(cli.json("horizon", tmp_path, "--site", "-33", "151")["months"]) == 12


def test_each_export_keeps_its_programs_convention(cli, tmp_path):
    out = tmp_path / "höhe out"
    cli("horizon", write_skylines(tmp_path / "data", [WALLS]), "--out", out)
    pvgis = [float(line) for line in (out / "pvgis.txt").read_text().splitlines()]
    assert (len(pvgis), pvgis[::90]) == (360, [0, 30, 20, 10])
    assert pvgis[80] == 15  # the bin about 80 degrees is half wall

    pvlib = points(out / "pvlib.csv", ",")
    assert (list(pvlib), list(pvlib.values())) == (list(range(360)), pvgis)

    nina = points(out / "nina.hrz")
    assert [nina[azimuth] for azimuth in (0, 80, 90, 180, 270, 360)] == [0, 30, 30, 20, 10, 0]

    stellarium = points(out / "stellarium/horizon.txt")
    assert not {0, 180, 360} & set(stellarium) and (stellarium[90.5], min(stellarium.values())) == (30, 0)
    landscape = configparser.ConfigParser()
    landscape.read(out / "stellarium/landscape.ini")
    assert (landscape["landscape"]["type"], landscape["landscape"]["polygonal_horizon_list"]) == (
        "polygonal",
        "horizon.txt",
    )

    pvsyst = points(out / "pvsyst.csv", ";")
    assert [pvsyst[azimuth] for azimuth in (-180, -90, 0, 90, 180)] == [0, 30, 20, 10, 0]
    assert "0 is true south" in (out / "pvsyst.csv").read_text()


def test_pvsyst_faces_north_below_the_equator_with_west_still_positive(cli, tmp_path):
    cli("horizon", write_skylines(tmp_path / "data", [WALLS], site=(-34, 18)), "--out", tmp_path / "out", "--no-clamp")
    pvsyst = points(tmp_path / "out/pvsyst.csv", ";")
    assert [pvsyst[azimuth] for azimuth in (-180, -90, 0, 90)] == [20, 30, -2, 10]
    assert "0 is true north, 90 is west" in (tmp_path / "out/pvsyst.csv").read_text()


def test_what_is_filled_in_is_reported(cli, tmp_path):
    row = np.where(AZIMUTH_DEG < 180, 10.0, 20.0)
    row[np.r_[355:360, 0:5]], row[100:120] = np.nan, 45
    summary = cli.json("horizon", write_skylines(tmp_path / "data", [row]), "--out", tmp_path / "out")
    assert points(tmp_path / "out/pvlib.csv", ",")[0] == 15
    for text in (" ".join(summary["notes"]), (tmp_path / "out/nina.hrz").read_text()):
        assert "10.0 deg of azimuth are unknown" in text and "Over 20.0 deg of azimuth the skyline leaves" in text
    assert (tmp_path / "out/horizon.csv").read_text().splitlines()[1].startswith("0.5,,,,0.0,false,true")
