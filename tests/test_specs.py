from datetime import date

import pytest

from airflow_drift import DriftError, Query, Table
from airflow_drift.core.secrecy import redact_stored
from airflow_drift.core.specs import as_source


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (Query("FROM postgres_scan('postgresql://u:hunter2@h/db', 't')"), "FROM postgres_scan('***', '***')"),
        (
            Query("FROM f(:k, :all)", {"k": "it's", "all": ["a", 7]}),
            "FROM f(:k, :all) [k='***', all=['***', 7]]",
        ),
        (Table("t", "day < :day", {"day": "2026-01-01"}), "t WHERE day < :day [day='2026-01-01']"),
        (Table("t", "day = :d", {"d": date(2026, 1, 1)}), "t WHERE day = :d [d='2026-01-01']"),
        (Table("t", "at > now() - interval '7 days' -- ask Ann"), "t WHERE at > now() - interval '7 days'"),
        (
            Table("t", "year = 2024 AND p = 0.25 AND n = 50000"),
            "t WHERE year = 2024 AND p = 0.25 AND n = 50000",
        ),
        (Table("t", "id BETWEEN 12345 AND :n", {"n": 67891}), "t WHERE id BETWEEN 12345 AND :n [n=67891]"),
        (Table("t", "code = 4821 OR card > 4111111111111111"), "t WHERE code = '***' OR card > '***'"),
        (Table("t", "pin = 2024 AND f(:cvv)", {"cvv": 123}), "t WHERE pin = '***' AND f(:cvv) [cvv='***']"),
        (Table("t", "password=hunter2 AND passengers = 2"), "t WHERE password='***' AND passengers = 2"),
        (Table("t", "a = 'it's a secret' AND b = 'x'"), "t WHERE a = '***'"),
        (Table('2024_ml."sales.2024"'), '2024_ml."sales.2024"'),
        (Table("postgresql://u:hunter2@h/db"), "postgresql:'***'"),
    ],
)
def test_a_source_is_described_without_secrets(source, shown):
    assert str(source) == shown == redact_stored(shown)
    assert shown in repr(source)


@pytest.mark.parametrize(
    "stored",
    [
        """t WHERE f(:a) [a="it's hunter2", b=['hunter2', 'x'], db_pass='hunter2', c=b'hunter2']""",
        """t WHERE f(:token) [token=***s "a" hunter2']""",
        "FROM f('password=***hunter2''')",
        "t WHERE password=***hunter2 and''",
        """t WHERE password="hunter2" AND j = '{"password": "hunter2"}'""",
    ],
)
def test_what_the_release_stored_can_be_redacted(stored):
    redacted = redact_stored(stored)
    assert "hunter2" not in redacted
    assert redacted.startswith(stored[:7])
    assert redact_stored(redacted) == redacted


def test_an_error_that_the_release_stored_loses_the_databases_words():
    stored = "MySQL refused: error near 'hunter2'' at line 1. Check the SQL, the connection and its rights."
    assert redact_stored(stored, is_error=True) == "MySQL refused: '***'."
    for harmless in ("MySQL refused: '***'.", "The policy names 'agee'. Did you mean 'age'?"):
        assert redact_stored(harmless, is_error=True) == harmless


def test_a_dict_is_a_source_and_its_keys_are_checked():
    assert as_source({"name": "t", "where": "x > 0"}) == Table("t", "x > 0")
    with pytest.raises(DriftError, match="Did you mean 'where'"):
        as_source({"name": "t", "were": "x > 0"})
