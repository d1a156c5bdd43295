"""Creating and upgrading a history."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from airflow_drift.errors import UsageError
from airflow_drift.history import History, migrations, rows, schema
from tests.support.history import column, make_run, row_counts, sql

VIEWS = [
    "drift_bins",
    "drift_feature_trend",
    "drift_history",
    "drift_latest",
    "drift_stats",
    "drift_trend",
    "drift_verdicts",
]


@contextmanager
def connect(url):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        yield connection


def assert_matches_the_code(url):
    options = {"version_table": migrations.VERSION_TABLE, "compare_type": True}
    with connect(url) as connection:
        differences = compare_metadata(MigrationContext.configure(connection, opts=options), schema.metadata)
        expected = [("add_fk", "drift_findings")] if connection.dialect.name == "postgresql" else []
        assert [(change, what.table.name) for change, what in differences] == expected
        assert sorted(sa.inspect(connection).get_view_names()) == VIEWS


def test_the_migrations_build_the_tables_that_the_code_uses(history, history_url):
    history.prepare()
    assert_matches_the_code(history_url)
    assert row_counts(history_url) == [0, 0, 0]
    assert history.save(make_run()) == 1


def test_an_upgrade_keeps_the_views_that_users_built_on_ours(history, history_url):
    with connect(history_url) as connection:
        migrations.upgrade(connection, None, "0001")
    sql(history_url, "CREATE VIEW dashboard AS SELECT verdict FROM drift_history")
    history.save(make_run("warn"))
    assert column(history_url, "SELECT * FROM dashboard") == ["warn"]


def test_an_upgrade_keeps_every_run_whole(history, history_url):
    with connect(history_url) as connection:
        migrations.upgrade(connection, None, "0008")
        stored = rows.insert_run(connection, run := make_run("block"))
    history.prepare()
    assert history.load(stored).findings == run.findings
    assert_matches_the_code(history_url)


def test_a_newer_history_is_refused_and_left_alone(history, history_url):
    history.save(make_run())
    sql(history_url, "UPDATE drift_version SET version_num = '9999'")
    for action in (history.prepare, history.runs, lambda: history.save(make_run())):
        with pytest.raises(UsageError, match=r"'9999', newer than .* Upgrade airflow-drift"):
            action()
    assert row_counts(history_url) == [1, 1, 1]


@pytest.mark.slow
def test_a_migration_cut_short_after_any_statement_can_be_resumed(history_url):
    """MySQL keeps what was done and goes on from there; the others roll back and start again."""
    engine = sa.create_engine(history_url, poolclass=sa.NullPool)
    done = set()

    @sa.event.listens_for(engine, "after_cursor_execute")
    def interrupt_after_each_new_change(connection, cursor, statement, *_):
        if statement.lstrip().startswith("CREATE") and statement not in done:
            done.add(statement)
            raise InterruptedError

    with History(engine, create=True) as history:
        while not history.exists():
            with suppress(InterruptedError):
                history.prepare()
        history.save(make_run())
    assert len(done) > 15
    assert_matches_the_code(history_url)


def test_the_database_may_use_alembic_itself(history, history_url):
    sql(history_url, "CREATE TABLE alembic_version (version_num VARCHAR(32))")
    sql(history_url, "INSERT INTO alembic_version VALUES ('theirs')")
    history.save(make_run())
    assert column(history_url, "SELECT * FROM alembic_version") == ["theirs"]


@pytest.mark.slow
def test_an_up_to_date_history_does_not_import_alembic(sqlite_history, sqlite_url):
    sqlite_history.prepare()
    code = (
        "import sys; from airflow_drift.history import History;"
        "History(sys.argv[1]).prepare(); print('alembic' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, str(sqlite_url)], text=True) == "False\n"


@pytest.mark.slow
@pytest.mark.parametrize("server", ["postgres_url", "mysql_url"])
@pytest.mark.parametrize("name", ["monitoring", "Drift's 100% :odd drift_runs"])
def test_a_schema_holds_a_history_of_its_own(request, server, name):
    url = request.getfixturevalue(server)
    with History(url, name) as inside, History(url) as outside:
        outside.save(make_run("pass"))
        assert inside.runs() == []
        inside.pin(inside.save(make_run("block")))
        assert (inside.latest("gate").verdict, outside.latest("gate").verdict) == ("block", "pass")
    with connect(url) as connection:
        for view in VIEWS:
            assert connection.scalar(sa.table(view, sa.column("verdict"), schema=name).select()) == "block"
        connection.execute(sa.schema.DropSchema(name, cascade=server == "postgres_url"))


def test_sqlite_has_no_schemas(sqlite_url):
    with pytest.raises(UsageError, match="Drop history_schema 'monitoring'"):
        History(sqlite_url, "monitoring").prepare()


def test_threads_may_create_different_histories_at_once(tmp_path):
    histories = [History(f"sqlite:///{tmp_path}/{number}.db", create=True) for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda history: history.save(make_run()), histories)) == [1] * 4
