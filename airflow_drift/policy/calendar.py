"""Reading the keys of a policy that say what a day is: `timezone` and `holidays`."""

import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import Annotated, Any, TypeAlias
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator, BeforeValidator

from airflow_drift.errors import did_you_mean

_RANGE = re.compile(r"\s*(?:\.\.|/| to | - )\s*")


def read_date(given: Any) -> Any:
    # Pydantic would take a bare 20270131 as seconds since 1970.
    try:
        return date.fromisoformat(given) if isinstance(given, str) else given
    except ValueError:
        raise ValueError(f"write the date as year-month-day, such as 2027-04-30, not {given!r}") from None


def _require_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        hint = did_you_mean(name, available_timezones()) or " Write it as Europe/London."
        raise ValueError(f"there is no time zone {name!r}.{hint}") from None
    return name


def _as_entries(given: Any) -> list[str]:
    return list(map(_entry, given if isinstance(given, list | tuple) else [given]))


def _entry(given: Any) -> str:
    """A country's code, or `first..last`."""
    if isinstance(given, str) and given[:1].isalpha():
        _of_country(given.upper())
        return given.upper()
    if isinstance(given, Mapping):
        given = [given.get("from"), given.get("to")]
    ends = given if isinstance(given, list | tuple) else _RANGE.split(str(given))
    if len(ends) not in (1, 2):
        raise ValueError(f"write a day as 2027-12-25 and a range as 2027-12-24..2027-12-31, not {given!r}")
    first, last = (read_date(str(end)) for end in (ends[0], ends[-1]))
    if first > last:
        raise ValueError(f"the range {given!r} ends before it begins: swap its dates")
    return f"{first}..{last}"


def _of_country(code: str) -> Callable[[date], bool]:
    import holidays  # Slow to load, and most policies have none.

    country, _, region = code.partition("-")
    try:
        return holidays.country_holidays(country, subdiv=region or None).__contains__
    except NotImplementedError:
        raise ValueError(
            f"the `holidays` package has no calendar {code!r}. Write a code such as GB or US-NY, or dates"
        ) from None


def holiday_test(entries: tuple[str, ...]) -> Callable[[date], bool]:
    """Whether a day is one of these holidays."""
    countries = [_of_country(each) for each in entries if each[0].isalpha()]
    ranges = [each.split("..") for each in entries if not each[0].isalpha()]
    return lambda day: (
        any(has(day) for has in countries) or any(first <= day.isoformat() <= last for first, last in ranges)
    )


Zone: TypeAlias = Annotated[str, AfterValidator(_require_zone)]
Holidays: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(_as_entries)]
