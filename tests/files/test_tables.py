import csv
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyseam.base.errors import InputError
from skyseam.services.files import TimeHints, column_name
from skyseam.services.files.csv_out import write_rows, write_table
from skyseam.services.files.tables import read_table


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "été 1.csv"

    def read(text, required=("a", "b"), **options):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_table(path, required, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,-1200.25\n3,\n",
        "\ufeffsep=;\r\nA;B\r\n1,5;-1200,25\r\n;\r\n3\r\n",
        "Survey, June\n\nb\t a \tnote\n-1200.25\t1.5\tx\n# a remark\nn/a\t3\n",
        'a,b\r"1,5","-1.200,25"\ra,b\r3,,,\r',
        'a, b\n1.5, "-1,200.25"\n3, NaN\n',
        "a;b\n1,5;\N{MINUS SIGN}1\N{NARROW NO-BREAK SPACE}200,25\n3;-\n",
    ],
)
def test_a_table_as_people_save_it(table, text):
    read = table(text)
    np.testing.assert_array_equal([read.numbers("a"), read.numbers("b")], [[1.5, 3], [-1200.25, np.nan]])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('a,b\n"1,234",0.5\n', 1234),
        ('a,b\n"1,234","0,5"\n', 1.234),
        ("a;b\n1.234;2.5\n", 1.234),
        ("a;b\n1.234;0,5\n", 1234),
        ("a;b\n1.234;2.5\n", 1.234),
    ],
)
def test_other_cells_show_what_a_mark_before_three_digits_means(table, text, value):
    assert table(text).numbers("a").tolist() == [value]


@pytest.mark.parametrize(
    ("cell", "degrees"),
    [("-12,51", -12.51), ("12.51 S", -12.51), ("N12.51°", 12.51), ("12°30′36″S", -12.51), ("-0 30.6'", -0.51)],  # noqa: RUF001
)
def test_coordinates(table, cell, degrees):
    assert table(f"lat;b\n{cell};1\n", ["lat"]).numbers("lat") == pytest.approx([degrees])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n"1,234",2\n', "line 2: a '1,234' may have a decimal comma"),
        ("a,b\n\n1,2\nlots,2\n", "line 4: a 'lots' is not a number"),
        ('a,b\n1,"two\r\nlines"\n' + "1,2\n" * 600 + "x,2\n", "line 604: a 'x'"),
        ("a,b\ninf,2\n", "not a finite number"),
        ("a,b\n1,5,2,5\n", "line 2: 4 cells under 2 headings"),
        ('a,b\n1,"2\n3,4\n5,6\n', "line 2: a quotation mark opens"),
        ("a,c\n1,2\n", "no column named b"),
        ("a,b,B\n1,2,3\n", "two columns could be 'b': 'b' and 'B'"),
        (b"PK\3\4\x14\0\0\0\x08\0", "not text"),
        ("a,b\n" + "1" * 70_000, "lines under"),
        ("a,b,lat\n1,2,12.5 E\n", "not a number of degrees"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_file_the_line_and_the_cause(table, text, message):
    with pytest.raises(InputError, match=f"été 1.csv.*{message}"):
        read = table(text)
        read.numbers("a"), read.numbers("lat")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("name", ["Bodø.jpg", "Ålesund.jpg", "São João.jpg", "Straße.jpg", "café"])
def test_one_accent_reads_right_in_a_short_file(table, encoding, name):
    assert table(f"a,b\r\n1,{name}".encode(encoding)).text("b") == [name]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_reads_right_at_the_end_of_a_long_file(table, encoding):
    assert table(("a,b\n" + "1,plain.jpg\n" * 30_000 + "2,Bodø.jpg\n").encode(encoding)).text("b")[-1] == "Bodø.jpg"


def test_a_chosen_heading_beats_the_name_which_beats_an_alias(table):
    text, aliases = "x,a,My Y,b\n1,2,3,4\n", {"a": ["x"]}
    assert table(text, aliases=aliases).text("a") == ["2"]
    assert table(text, aliases=aliases, chosen={"a": "my y"}, keep="a".__eq__).columns == {"a": ["3"]}
    assert table("X,b\n1,4\n", aliases=aliases).text("a") == ["1"]


@given(st.text('ab,;"\n\r 1.#-', max_size=40))
def test_any_text_is_a_table_or_an_input_error(table, text):
    try:
        read = table("a,b\n" + text)
        assert len(read.numbers("a")) == len(read.text("b")) == len(read)
    except InputError as error:
        assert "line" in str(error)


def test_what_is_written_reads_back(tmp_path):
    utc_s, lat = 1.7e9 + np.arange(12_000) / 8, np.linspace(-80, 80, 12_000)
    lat[5] = utc_s[6] = np.nan
    assert write_table(tmp_path / "out.csv", {"time": utc_s, "lat": lat}) == 12_000
    read = read_table(tmp_path / "out.csv", ["time", "lat"])
    np.testing.assert_array_equal(read.times("time"), utc_s)
    np.testing.assert_allclose(read.numbers("lat"), lat, atol=5.1e-9, rtol=0)


def test_unknowns_are_empty_and_text_stays_text(tmp_path):
    rows = [{"file": Path("=1+1.jpg"), "x": -1e-9}, {"time": 0.5, "file": "a\r=b", "x": True}, {"x": np.nan}]
    write_rows(tmp_path / "out.csv", ["time", "file", "x"], iter(rows))
    with (tmp_path / "out.csv").open(newline="") as file:
        written = list(csv.reader(file))[1:]
    assert written == [["", "'=1+1.jpg", "0.0"], ["1970-01-01T00:00:00.500Z", "a\n=b", "true"], ["", "", ""]]


def one_cell(tmp_path, heading, cell, name):
    (tmp_path / "t.csv").write_text(f"{heading}\n{cell}\n")
    return read_table(tmp_path / "t.csv", [name], {name: [column_name(heading)]})


@pytest.mark.parametrize("name", ["lat", "height"])
def test_a_raised_point_is_a_decimal_point(tmp_path, name):
    assert one_cell(tmp_path, name, "47\N{MIDDLE DOT}25", name).numbers(name) == 47.25


@pytest.mark.parametrize("cell", ["47'25", "47/25", "47\N{BULLET}25"])
def test_only_a_mark_of_degrees_parts_degrees_from_minutes(tmp_path, cell):
    with pytest.raises(InputError, match="not a number of degrees"):
        one_cell(tmp_path, "lat", cell, "lat").numbers("lat")


def test_a_time_with_no_zone_is_noted_or_refused_as_its_heading_says(tmp_path):
    def read(heading, zone=None):
        hints = TimeHints(zone, notes=[])
        return one_cell(tmp_path, heading, "1970-01-01 09:00", "time").times("time", hints)[0] / 3600, hints.notes

    hours, (note,) = read("time")
    assert (hours, "t.csv: times name no zone" in note) == (9, True)
    assert read("time", ZoneInfo("Asia/Tokyo")) == read("Local time", ZoneInfo("Asia/Tokyo")) == (0, [])
    assert read("Time (UTC)") == read("Time (UTC)", ZoneInfo("Asia/Tokyo")) == (9, [])
    with pytest.raises(InputError, match=r"line 2.*--timezone"):
        read("Local time")


def test_points_that_may_group_thousands_are_refused_between_semicolons_unless_a_cell_tells(table):
    with pytest.raises(InputError, match=r"line 2: a '35.000' may have a decimal point or a thousands point"):
        table("a;b\n35.000;1\n").numbers("a")
    assert [table(f"a;b\n35.000;{cell}\n").numbers("a")[0] for cell in ("1.5", "1,5")] == [35, 35_000]


@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!", "#NAME?", "########"])
def test_a_spreadsheets_error_in_the_first_column_is_no_comment(table, error):
    with pytest.raises(InputError, match=r"line 5: a .* is not a number"):
        table(f"a,b\n########\n#1,2\n3,4\n{error},5\n").numbers("a")
    assert table("a,b\n#N/A,5\n").numbers("b").tolist() == [5]
