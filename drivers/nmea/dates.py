"""Giving times of day their dates, through midnight, week rollovers and the false dates of a cold start."""

from skyseam.base.units import DAY_S

ROLLOVER_S = 1024 * 7 * DAY_S  # the broadcast week number has ten bits
YEAR_2000_S = 946_684_800  # an earlier date is taken to have rolled over
CLOCK_DOUBT_S = 5 * 365 * DAY_S  # how far from the truth a Pi's clock may be after a long time in store
BACKWARD_STEP_S = 2 * 3600  # a time of day that is earlier than the last by more than this is tomorrow's
COLD_START_S = 15 * 60  # a receiver hears the whole navigation message in 12.5 minutes
SEAMLESS_S = 10


class Calendar:
    def __init__(self, near_utc_s: float | None) -> None:
        self._near_utc_s = near_utc_s
        self._first_s = 0.0
        self._last_s: float | None = None
        self.dated = self.unrolled = False
        self.revised_s = 0.0  # the whole days by which early times have since turned out wrong, summed

    def utc_s(self, time_of_day_s: float, day: int | None) -> float:
        utc_s = self._continued(time_of_day_s)
        if day is not None and not (self.dated and utc_s == day * DAY_S + time_of_day_s):
            stated_s = self._unrolled(day * DAY_S + time_of_day_s)
            jump_s = round((stated_s - utc_s) / DAY_S) * DAY_S
            seamless = self._last_s is not None and abs(utc_s - self._last_s) <= SEAMLESS_S
            at_midnight = min(time_of_day_s, DAY_S - time_of_day_s) <= SEAMLESS_S
            rolled_back = jump_s < 0 and jump_s % ROLLOVER_S == 0
            if self.dated and (rolled_back or (seamless and at_midnight and abs(jump_s) == DAY_S)):
                jump_s = 0  # some receivers turn the date a moment before or after the time
            cold_start = seamless and utc_s - self._first_s < COLD_START_S and abs(jump_s) > 30 * DAY_S
            if cold_start or not self.dated:
                self.revised_s += jump_s
                self._first_s += jump_s
            utc_s += jump_s
            self.dated = True
            self.unrolled |= utc_s - day * DAY_S > ROLLOVER_S / 2
        if self._last_s is None:
            self._first_s = utc_s
        self._last_s = utc_s
        return utc_s

    def _continued(self, time_of_day_s: float) -> float:
        if self._last_s is not None:
            earliest_s = self._last_s - BACKWARD_STEP_S
        else:
            earliest_s = 0 if self._near_utc_s is None else self._near_utc_s - DAY_S / 2
        return time_of_day_s - (time_of_day_s - earliest_s) // DAY_S * DAY_S

    def _unrolled(self, utc_s: float) -> float:
        if self._near_utc_s is not None:
            rolled_s = utc_s + max(round((self._near_utc_s - utc_s) / ROLLOVER_S), 0) * ROLLOVER_S
            if abs(rolled_s - self._near_utc_s) < CLOCK_DOUBT_S:
                utc_s = rolled_s
        return utc_s + ROLLOVER_S if utc_s < YEAR_2000_S else utc_s
