import zipfile

import numpy as np
import pytest
from glare_scenes import AUGUST_S, write_era5

from skyseam.base.errors import InputError
from skyseam.services.glare.era5 import sample_era5
from skyseam.services.glare.land import over_land
from skyseam.services.glare.weather import cover_above, weather_columns

xarray = pytest.importorskip("xarray")
pytestmark = pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")  # netCDF4's, on import


def plane(hours, lat, lon):
    return hours - 2 * (lat - 47) + 3 * ((lon + 180) % 360 - 117)


def at(paths, hours=15.3, lat=47.6, lon=-62.9):
    return sample_era5(paths, *np.broadcast_arrays(AUGUST_S + 3600 * np.atleast_1d(hours), lat, lon))


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"time_name": "time", "encoding": {"u10": {"dtype": "int16", "scale_factor": 1e-3, "_FillValue": -32767}}},
        {"lons": np.arange(296, 298.1, 0.25), "lats": np.arange(46.5, 48.6, 0.25)},
    ],
)
def test_each_layout_is_interpolated(tmp_path, layout):
    sampled = at([write_era5(tmp_path / "météo 1.nc", {"u10": plane}, **layout)])
    assert sampled.values["u10"] == pytest.approx([plane(15.3, 47.6, -62.9)], abs=2e-3)
    assert not sampled.outside.any() and sampled.notes == []


def test_a_zip_named_nc_holds_wind_and_waves_on_their_own_grids(tmp_path):
    with zipfile.ZipFile(tmp_path / "download.nc", "w") as archive:
        archive.write(write_era5(tmp_path / "a.nc", {"u10": 4}), "data_stream-oper.nc")
        archive.write(write_era5(tmp_path / "b.nc", {"swh": 2}, lats=np.arange(48.5, 46, -0.5)), "data_stream-wave.nc")
    values = at([tmp_path / "download.nc"]).values
    assert (*values["u10"], *values["swh"]) == pytest.approx((4, 2))


def test_grib_with_wind_and_waves_leaves_no_index_behind(tmp_path):
    eccodes = pytest.importorskip("eccodes")
    with (tmp_path / "era5.grib").open("wb") as file:
        for hour, (parameter, step_deg) in [(hour, each) for hour in (15, 16) for each in ((165, 0.25), (140229, 0.5))]:
            side, message = int(1 / step_deg) + 1, eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib1")
            keys = {"paramId": parameter, "dataDate": 20260814, "dataTime": 100 * hour, "Ni": side, "Nj": side}
            keys |= {"latitudeOfFirstGridPointInDegrees": 48, "latitudeOfLastGridPointInDegrees": 47}
            keys |= {"longitudeOfFirstGridPointInDegrees": -63.5, "longitudeOfLastGridPointInDegrees": -62.5}
            keys |= {"iDirectionIncrementInDegrees": step_deg, "jDirectionIncrementInDegrees": step_deg}
            for key, value in keys.items():
                eccodes.codes_set(message, key, value)
            eccodes.codes_set_values(message, np.full(side * side, hour * step_deg))
            eccodes.codes_write(message, file)
            eccodes.codes_release(message)
    values = at([tmp_path / "era5.grib"]).values
    assert (values["u10"][0], values["swh"][0]) == pytest.approx((15.3 / 4, 15.3 / 2), abs=1e-3)
    assert [path.name for path in tmp_path.iterdir()] == ["era5.grib"]


def test_two_experiment_versions_are_one_series(tmp_path):
    with xarray.open_dataset(write_era5(tmp_path / "a.nc", {"u10": plane}, time_name="time")) as whole:
        early = whole.time.dt.hour <= 15
        xarray.concat([whole.where(early), whole.where(~early)], "expver").to_netcdf(tmp_path / "b.nc")
    assert at([tmp_path / "b.nc"]).values["u10"] == pytest.approx([plane(15.3, 47.6, -62.9)])


def test_directions_are_averaged_through_north_and_a_coast_takes_the_seas_waves(tmp_path):
    waves = {
        "mwd": lambda h, *_: np.where(h <= 15, 350, 20),
        "swh": lambda h, lat, lon: np.where(lat > 47.6, np.nan, 2),
    }
    values = at([write_era5(tmp_path / "a.nc", waves)], hours=15.5).values
    assert (values["mwd"][0], values["swh"][0]) == pytest.approx((5, 2))


@pytest.mark.parametrize(("lons", "lon"), [([179.5, 179.75, -180, -179.75], 179.9), ([359.5, 359.75, 0, 0.25], -0.1)])
def test_an_area_may_span_the_date_line_or_greenwich(tmp_path, lons, lon):
    path = write_era5(tmp_path / "a.nc", {"u10": lambda h, lat, lon: (lon + 90) % 180}, lons=np.array(lons))
    assert at([path], lon=lon).values["u10"] == pytest.approx([89.9])


def test_what_lies_outside_is_named_and_another_file_may_cover_it(tmp_path):
    first = write_era5(tmp_path / "first.nc", {"u10": 1}, times=[12, 13, 36, 37])
    between_days = at([first], hours=[12.5, 24])
    assert between_days.outside.tolist() == [False, True] and np.isnan(between_days.values["u10"][1])
    assert "first.nc: 2026-08-15T00:00Z is outside its times" in between_days.notes[0]
    assert "40.00, -62.90 is outside its area (latitude 46.5 to 48.5" in at([first], 12, lat=40.0).notes[0]
    both = at([first, write_era5(tmp_path / "second.nc", {"u10": 2}, times=[24])], hours=[12.5, 24])
    assert both.values["u10"] == pytest.approx([1, 2]) and both.notes == []


def test_missing_variables_are_named(cli, tmp_path):
    assert "only sst" in at([write_era5(tmp_path / "a.nc", {"sst": 290})]).notes[0]
    missing = cli.json("glare", "weather", write_era5(tmp_path / "b.nc", {"u10": 1}))["missing"]
    assert "lcc (low cloud cover)" in missing and len(missing) == 14


@pytest.mark.parametrize(
    "content", [b"", b"<html>queued</html>", b"PK\x03\x04cut", b"GRIB\0\0\x40\x01cut", b"\x89HDF\r\n"]
)
def test_a_broken_download_is_named(tmp_path, content):
    (tmp_path / "bad.nc").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.nc: not a whole ERA5 file"):
        at([tmp_path / "bad.nc"])


def test_an_old_format_file_that_is_cut_short_is_not_read_as_calm(tmp_path):
    with xarray.open_dataset(write_era5(tmp_path / "a.nc", {"u10": 5}, time_name="time")) as whole:
        whole.to_netcdf(path := tmp_path / "old.nc", format="NETCDF3_64BIT")
    assert at([path]).values["u10"] == pytest.approx([5])
    (tmp_path / "cut.nc").write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match="not a whole ERA5 file"):
        at([tmp_path / "cut.nc"])


def test_cloud_above_counts_only_the_layers_overhead(tmp_path):
    path = write_era5(tmp_path / "a.nc", {"lcc": 0.8, "mcc": 0.2, "hcc": 0.1, "tcc": 0.85, "u10": 0, "v10": -5})
    era5 = at([path], hours=[15] * 4).values
    columns = weather_columns(era5, np.full(4, 300.0), np.array([0, 1850, 6250, 14000]))
    assert columns["cloud_cover"] == pytest.approx([0.85, 0.28, 0.1, 0])
    assert columns["cloud_above"].tolist() == [1, 0, 0, 0]
    assert (columns["wind_mps"][0], columns["wind_off_camera_deg"][0]) == pytest.approx((5, 60))
    assert cover_above({"tcc": np.array([0.4])}, np.array([200.0])) == pytest.approx([0.4])


def test_the_land_mask_knows_an_island_from_the_gulf_around_it():
    places = {
        (47.5, -63.0): False,
        (46.3, -63.2): True,
        (49.5, -63.0): True,
        (60.0, 180.0): False,
        (67.0, -180.0): True,
    }
    assert over_land(*np.array(list(places)).T).tolist() == list(places.values())
