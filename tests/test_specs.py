import pytest

from airflow_drift import DriftError, Query, Table
from airflow_drift.core.specs import as_source


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (Query("FROM postgres_scan('postgresql://u:hunter2@h/db', 't')"), "FROM postgres_scan('***', 't')"),
        (Query("FROM dblink('host=h password=hunter2', 'q')"), "FROM dblink('host=h password=***', 'q')"),
        (Query("FROM f(:api_token)", {"api_token": "hunter2"}), "FROM f(:api_token) [api_token=***]"),
        (Table("t", "day < :day", {"day": "2026-01-01"}), "t WHERE day < :day [day='2026-01-01']"),
    ],
)
def test_a_source_is_described_without_secrets(source, shown):
    assert str(source) == shown


def test_a_dict_is_a_source_and_its_keys_are_checked():
    assert as_source({"name": "t", "where": "x > 0"}) == Table("t", "x > 0")
    with pytest.raises(DriftError, match="Did you mean 'where'"):
        as_source({"name": "t", "were": "x > 0"})
