"""Reads back what the recorders wrote."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import sqlalchemy as sa

from airflow_drift.history import migrations
from tests.released import record


def recorded(name):
    return gzip.decompress((record.HERE / name).read_bytes()).decode()


def promises(release):
    return json.loads((record.HERE / release / "promises.json").read_text())


def restore(name, revision, url, scratch):
    """A recorded history as it was written, or its rows in that release's tables on another database."""
    is_sqlite = url.startswith("sqlite")
    path = sa.make_url(url).database if is_sqlite else scratch / "recorded.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(recorded(name))
    if not is_sqlite:
        copy_rows(f"sqlite:///{path}", url, revision)
    return url


def copy_rows(from_url, to_url, revision):
    source, target = (sa.create_engine(url, poolclass=sa.NullPool) for url in (from_url, to_url))
    tables = sa.MetaData()
    tables.reflect(source)
    with source.connect() as reading, target.begin() as writing:
        migrations.upgrade(writing, None, revision)
        for table in tables.sorted_tables:
            rows = reading.execute(table.select()).mappings().all()
            if table.name == migrations.VERSION_TABLE or not rows:
                continue
            copy = sa.Table(table.name, sa.MetaData(), autoload_with=writing)
            writing.execute(copy.insert(), [{k: in_utc(v) for k, v in row.items()} for row in rows])
            if target.dialect.name == "postgresql":
                for key in (column for column in copy.c if column.identity):
                    sequence = sa.func.pg_get_serial_sequence(table.name, key.name)
                    writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(key))))


def in_utc(value):
    return value.replace(tzinfo=UTC) if isinstance(value, datetime) else value


def assert_runs_are_whole(history, name, finding_keys=None):
    """Each run loads as it was recorded. `finding_keys` narrows what is compared of a finding."""
    for expected in json.loads(recorded(name)):
        run = history.load(expected["history_id"])
        profiles = {side: record.profile_brief(profile) for side, profile in run.profiles.items()}
        assert profiles == expected.pop("profiles")
        found = run.to_dict()
        for finding, was in zip(found["findings"], expected.pop("findings"), strict=True):
            assert finding.items() >= {key: was[key] for key in finding_keys or was}.items()
        assert found.items() >= expected.items()
