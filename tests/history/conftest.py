import pytest

from airflow_drift.history import History


@pytest.fixture(
    params=["sqlite", *(pytest.param(name, marks=pytest.mark.slow) for name in ("postgres", "mysql"))]
)
def history_url(request):
    """Each test here migrates a new database, so only SQLite counts as quick."""
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def history(history_url):
    """An empty history, on each database in turn."""
    with History(history_url, create=True) as history:
        yield history


@pytest.fixture
def sqlite_history(sqlite_url):
    with History(sqlite_url, create=True) as history:
        yield history


@pytest.fixture
def short_memory(monkeypatch):
    """No run is kept for what it shows of the past, so that a few runs show the other rules of pruning."""
    monkeypatch.setattr("airflow_drift.history.pruning._past_in_use", lambda *_: set())
