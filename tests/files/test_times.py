from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyseam.services.files.times import BadCell, TimeHints, parse_times

NOON_S = datetime(2026, 6, 21, 12, tzinfo=UTC).timestamp()
BERLIN = TimeHints(ZoneInfo("Europe/Berlin"))


@pytest.mark.parametrize(
    "cell",
    [
        "2026-06-21T12:00:00Z",
        "2026-06-21t12:00:00z",
        "2026-06-21 12:00",
        "2026-06-21T14:00:00,000+02:00",
        "2026-06-21 06:30:00 -05:30",
        "2026-06-21 14:00:00 +2",
        "2026-06-21 12:00:00 UTC",
        "2026-06-21 14:00:00 UTC+2",
        "2026-06-21 11:59:60",
        "20260621T120000Z",
        "20260621120000",
        "2026/06/21 12:00:00",
        "2026:06:21 12:00:00",
        "21.06.2026 12:00:00",
        "21.06.26, 12:00",
        "21/06/2026 12:00",
        "6/21/2026 12:00:00 PM",
        "6/21/26 12:00 a.m. -12:00",
        "21-Jun-2026 12:00:00",
        "Sun, 21 Jun 2026 12:00:00 GMT",
        "Sun Jun 21 2026 14:00:00 GMT+0200 (Central European Summer Time)",
        "June 21, 2026 12:00 PM",
        "1782043200",
        "1782043200,0",
        "1782043200000",
        "1782043200000000000",
    ],
)
def test_spellings_of_one_instant(cell):
    assert parse_times([cell, "", "N/A"]) == pytest.approx([NOON_S, np.nan, np.nan], abs=1e-6, rel=0, nan_ok=True)


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("01/02/2026 12:00", "--date-order"),
        ("26-06-21 12:00", "--date-order"),
        ("12:00:00", "no full date"),
        ("June 2026", "no full date"),
        ("46194.5", "no Unix time"),
        ("120000", "no Unix time"),
        ("2026-06-21 12:00 CST", "--timezone"),
        ("2026-06-21 25:00", "not a time of day"),
        ("2026-02-30 12:00", "not a time"),
        ("Total", "not a time"),
    ],
)
def test_what_is_unclear_is_refused(cell, reason):
    with pytest.raises(BadCell, match=reason) as bad:
        parse_times(["", cell])
    assert bad.value.index == 1


def test_one_date_settles_the_order_of_all():
    assert parse_times(["06/01/2026 12:00", "06/21/2026 12:00"]).tolist() == [NOON_S - 20 * 86400, NOON_S]
    assert parse_times(["01/06/2026 12:00"], TimeHints(day_first=True)) == NOON_S - 20 * 86400
    with pytest.raises(BadCell, match="not day/month"):
        parse_times(["21/06/2026 12:00", "06/22/2026 12:00"])


def test_the_users_zone_applies_only_where_a_time_names_none():
    cells = ["2026-06-21 14:00", "21.06.2026 14:00 CEST", "2026-06-21T12:00Z", "1782043200"]
    assert parse_times(cells, BERLIN).tolist() == [NOON_S] * 4


def test_the_hour_that_comes_twice_is_told_by_the_order_of_rows():
    cells = [f"2026-10-25 {clock}" for clock in ("01:30", "02:00", "02:30", "02:00", "02:30", "03:00")]
    assert np.diff(parse_times(cells, BERLIN)).tolist() == [1800] * 5
    for cell, reason in [("2026-10-25 02:30", "came twice"), ("2026-03-29 02:30", "skipped")]:
        with pytest.raises(BadCell, match=reason):
            parse_times([cell], BERLIN)


@given(
    st.integers(6 * 10**8, 3 * 10**9),
    st.integers(-48, 56),
    st.sampled_from(["%d.%m.%Y %H:%M:%S %z", "%b %d %Y %I:%M:%S %p %z", "%Y/%m/%d %H:%M:%S%z", "%a %d %B %Y %X %z"]),
)
def test_any_instant_comes_back(utc_s, quarters, layout):
    assert (
        parse_times([datetime.fromtimestamp(utc_s, timezone(timedelta(minutes=15 * quarters))).strftime(layout)])
        == utc_s
    )


@given(st.lists(st.sampled_from([*"0129:-/.+ TZ", "2026", "12:00", "PM", "Jun", "UTC", "99"]), max_size=12))
def test_any_text_is_a_time_or_a_bad_cell(pieces):
    try:
        assert parse_times(["".join(pieces)], BERLIN).shape == (1,)
    except BadCell as bad:
        assert bad.index == 0
