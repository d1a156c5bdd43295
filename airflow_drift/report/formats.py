"""Numbers, times and names as the pages print them."""

from datetime import UTC, datetime
from urllib.parse import quote

from airflow_drift.catalogue import describe
from airflow_drift.core.findings import Finding


def number(value: float | None) -> str:
    """Three digits, or all of those before the point."""
    if value is None:
        return "\N{EN DASH}"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def moment(time: datetime) -> str:
    """In UTC, and only the day if it is midnight."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC".removesuffix(" 00:00 UTC")


def clip(text: str, length: int = 300) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def short_name(name: str, length: int = 80) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    return name if len(name) <= length else f"{name[: length // 3]}…{name[length // 3 + 1 - length :]}"


def judged(finding: Finding) -> list[float | None]:
    """Its size, warning limit and block limit, turned over if it is a ratio that fell, to match its value."""
    sizes = [finding.gated_value, finding.warn_at, finding.block_at]
    has_fallen = describe(finding.measure).unchanged == 1 and 0 < (finding.value or 0) < 1
    return [size and 1 / size for size in sizes] if has_fallen else sizes


def side_label(finding: Finding) -> str:
    """What its train and test values are."""
    measure = describe(finding.measure)
    return measure.display.sides or ("share" if measure.largest == 1 or measure.unchanged == 1 else "")


def segment_name(finding: Finding) -> str:
    value = "is NULL" if finding.segment_value is None else f"= {clip(finding.segment_value, 60)!r}"
    return f"{clip(finding.segment_column or '', 60)} {value}"


def anchor(feature: str) -> str:
    """The id of a feature's row in a report."""
    return f"feature-{quote(feature, safe='')}"
