"""A column of dates, however they are spelled, to the periods of a trend."""

import re
from collections.abc import Collection, Iterable
from datetime import date, datetime, timedelta
from typing import Any

from dateutil import parser

from ..data_scripts.labels import is_blank
from ..errors import SimpleTagError

DATE_ORDERS = ("day-first", "month-first")
MAX_PERIODS = 48
# Each unit's days, and the longest range that it suits.
_UNITS = {
    "day": (1, 21),
    "week": (7, 84),
    "month": (30, 30 * (MAX_PERIODS - 1)),
    "quarter": (91, 91 * (MAX_PERIODS - 1)),
}
# Thin periods make a trend noisy, so a coarser unit is chosen unless there are few already.
_REVIEWS_A_PERIOD = 15
_FEW_PERIODS = 9
_EXCEL_EPOCH, _UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)
_NUMERIC = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2\d{2,4}(?!\d)")
_TIME_OF_DAY = re.compile(r"[T ,]+\d{1,2}:\d\d(?::\d\d)?(?!.*\s\d{4}$).*")


def parse_dates(values: Iterable[Any], order: str | None = None) -> list[date | None]:
    """Read a whole column. One day and month order holds for all of it, and is never guessed."""
    if order not in (None, *DATE_ORDERS):
        raise SimpleTagError(f"The date order must be {' or '.join(DATE_ORDERS)}, not {order!r}.")
    texts = [
        "" if is_blank(value) else _TIME_OF_DAY.sub("", str(value).strip()) for value in values
    ]
    distinct = dict.fromkeys(texts)
    day_first = order == "day-first" if order else _is_day_first(distinct)
    parsed = {text: _parse(text, day_first) for text in distinct}
    if not any(parsed.values()):
        raise SimpleTagError(f"The date column has no dates: its first values are {texts[:3]}.")
    return [parsed[text] for text in texts]


def _is_day_first(texts: Collection[str]) -> bool:
    matches = [match for text in texts if (match := _NUMERIC.match(text))]
    day_first = next((m[0] for m in matches if int(m[1]) > 12 or m[2] == "."), None)
    month_first = next((m[0] for m in matches if int(m[3]) > 12), None)
    unclear = next((m[0] for m in matches if int(m[1]) != int(m[3])), None)
    if day_first and month_first:
        raise SimpleTagError(
            f"The dates mix two orders, as in {day_first} and {month_first}. Use one."
        )
    if unclear and not (day_first or month_first):
        raise SimpleTagError(
            f"The date {unclear} can be read two ways. "
            f"Set --date-order to {' or '.join(DATE_ORDERS)}."
        )
    return bool(day_first)


def _parse(text: str, day_first: bool) -> date | None:
    try:
        if re.fullmatch(r"\d{5}(\.\d+)?", text):
            return _EXCEL_EPOCH + timedelta(days=float(text))
        if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{12,13}", text):
            return _UNIX_EPOCH + timedelta(
                seconds=float(text) / (1000 if float(text) > 1e11 else 1)
            )
        # Only with the year last may the day come first; and a date without a year is no date.
        day_first = day_first and bool(_NUMERIC.match(text))
        day = parser.parse(
            text, default=datetime(4, 1, 1), dayfirst=day_first, ignoretz=True
        ).date()
    except (ValueError, OverflowError):
        return None
    return day if day.year >= 1900 else None


def _period(day: date, unit: str) -> str:
    if unit == "day":
        return day.isoformat()
    if unit == "week":
        return (day - timedelta(days=day.weekday())).isoformat()
    if unit == "month":
        return f"{day:%Y-%m}"
    return f"{day.year} Q{(day.month + 2) // 3}" if unit == "quarter" else str(day.year)


def to_periods(days: list[date | None]) -> tuple[str, list[str], list[str | None]]:
    """Return the finest unit that the dates fill, every period in their range, and each day's."""
    known = [day for day in days if day]
    first, span = min(known), (max(known) - min(known)).days
    for unit, (length, longest) in _UNITS.items():
        is_sparse = span * _REVIEWS_A_PERIOD > len(known) * length and span > _FEW_PERIODS * length
        if span <= longest and not is_sparse:
            periods = {_period(first + timedelta(days=n), unit) for n in range(span + 1)}
            break
    else:  # only the years that occur, so that a stray one does not stretch the axis
        unit = "year"
        periods = {_period(day, unit) for day in known}
    return unit, sorted(periods), [_period(day, unit) if day else None for day in days]
