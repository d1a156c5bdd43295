"""Numbers, times and names as the pages print them."""

from datetime import UTC, datetime
from urllib.parse import quote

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


def segment_name(finding: Finding) -> str:
    value = "is NULL" if finding.segment_value is None else f"= {clip(finding.segment_value, 60)!r}"
    return f"{clip(finding.segment_column or '', 60)} {value}"


def anchor(feature: str) -> str:
    """The id of a feature's row in a report."""
    return f"feature-{quote(feature, safe='')}"
