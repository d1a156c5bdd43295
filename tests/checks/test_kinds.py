"""What columns are taken to be, and that a borderline one neither slips through nor blocks by chance."""

import numpy as np
import pandas as pd
import pytest

from airflow_drift import DriftError, Query, compare
from tests.support.findings import choice, find, sides


def text(values, form="{}"):
    return np.array([form.format(value) for value in values], dtype=object)


def some(rng, share, replacement, values):
    return np.where(rng.random(len(values)) < share, replacement, values)


@pytest.mark.parametrize(
    "written",
    [
        lambda rng, prices: np.append(text(prices[1:]), "00"),
        lambda rng, prices: text(prices, "{:08}"),
        lambda rng, prices: some(rng, 0.6, "?", text(prices / 7)),
        *(
            lambda rng, prices, form=form: text(prices / 8, form)
            for form in ("{:,}", "{}\r", "\t{}", '"{}"', "{} kg", "{}kg", "\u2212{}", "${}")
        ),
    ],
)
def test_prices_in_text_that_double_never_pass(written):
    rng = np.random.default_rng(0)
    train, test = (pd.DataFrame({"price": written(rng, rng.integers(100, 90_000, 3000) * k)}) for k in (1, 2))
    assert "price" in compare(train, test).blocking_features


@pytest.mark.parametrize(
    "make",
    [
        lambda rng, rows: np.where(rng.random(rows) < 0.5, "A", "") + text(rng.integers(10, 60, rows)),
        lambda rng, rows: some(rng, 0.1, "unknown", text(rng.integers(1, 29, rows), "2026-01-{:02}")),
        lambda rng, rows: some(rng, 0.001, "X", text(rng.integers(100, 999, rows))),
    ],
)
def test_text_on_the_border_of_two_kinds_does_not_block_by_chance(make):
    assert [compare(*sides(600, seed, code=make)).blocking_features for seed in range(8)] == [[]] * 8


@pytest.mark.parametrize(
    ("name", "form", "kind"),
    [
        ("userid", None, "identifier"),
        ("order_no", None, "identifier"),
        ("invoiceNumber", None, "identifier"),
        ("amount_paid", None, "numeric"),
        ("phone", "+1415{:07}", "identifier"),
        ("card", "411111111{:07}", "identifier"),
        ("signup", "18-Jun-{}", "time"),
        ("signup", "May 09, {}", "time"),
        ("signup", "{}.05.07", "time"),
    ],
)
def test_ids_and_dates_as_people_name_and_write_them(name, form, kind):
    numbers = np.arange(1000) * 7 if kind != "time" else np.arange(1000) // 100 + 2010
    values = text(numbers, form) if form else numbers
    train, test = sides(500)
    report = compare(train.assign(**{name: values[:500]}), test.assign(**{name: values[500:]}))
    assert (report.feature_kinds[name], report.verdict) == (kind, "block" if kind == "numeric" else "pass")


@pytest.mark.parametrize(
    ("old", "new", "is_respelt"),
    [
        ("blue-collar", "Blue collar", True),
        ("café", "cafe", True),
        ("A+", "A-", False),
        ("<10", ">10", False),
    ],
)
def test_a_respelling_is_told_from_another_level(old, new, is_respelt):
    train, test = sides(level=choice([old, "other"]))
    unseen = find(compare(train, test.replace(old, new)), "unseen", "level")
    assert (unseen.status, unseen.reason == "respelt") == ("block", is_respelt)


@pytest.mark.parametrize("database", ["duckdb"], indirect=True)
def test_wide_integers_are_identifiers_and_keys_that_cannot_be_matched_are_refused(database):
    columns = "sin(i) AS x, i::HUGEINT AS rn, (1200000000000000000 + i)::DECIMAL(19, 0) AS id,"
    columns += " encode(i::VARCHAR) AS raw"
    train, test = (Query(f"SELECT {columns} FROM range({start}, {start + 500}) t(i)") for start in (0, 500))
    assert compare(train, test, db=database.url).verdict == "pass"
    for key in ("id", "raw"):
        with pytest.raises(DriftError, match=f"The key '{key}' .* Cast it to text"):
            compare(train, test, db=database.url, policy={"keys": key})
