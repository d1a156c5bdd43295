import pytest

from airflow_drift.history import History


@pytest.fixture
def history(history_url):
    """An empty history, on each database in turn."""
    with History(history_url, create=True) as history:
        yield history


@pytest.fixture
def sqlite_history(sqlite_url):
    with History(sqlite_url, create=True) as history:
        yield history
