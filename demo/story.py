"""What happens in the demo and in the README's picture: a heat wave, and then a feed that breaks."""

import sqlite3
from contextlib import closing
from pathlib import Path

HEAT_WAVE = "2013-07-15"
BROKEN = "2013-08-26"
"""Both are Mondays."""


def break_the_weather_feed(warehouse: Path) -> None:
    """The heat wave is real; this fault is planted."""
    with closing(sqlite3.connect(warehouse)) as database, database:
        database.execute(
            "UPDATE flights SET temp = round((temp - 32) / 1.8, 1) WHERE scheduled_at >= ?", [BROKEN]
        )
