import sqlite3

import numpy as np
import pandas as pd
import pytest

from airflow_drift import DriftError, compare
from tests.support.findings import choice, find, sides

BY_REGION = {"segments": ["region"]}


def regions(rows=2000):
    return sides(rows, region=choice(["north", "south", "tiny", None], [0.6, 0.3, 0.01, 0.09]))


def test_a_segment_has_the_findings_of_its_own_rows():
    train, test = regions()
    report = compare(train, test, policy=BY_REGION)
    alone = compare(train[train.region == "south"], test[test.region == "south"])
    assert find(report, "cliffs_delta", "x", "south").value == find(alone, "cliffs_delta", "x").value
    of_null = [
        f for f in report.findings if f.segment_column and f.segment_value is None and f.measure == "rows"
    ]
    assert [f.n_test for f in of_null] == [test.region.isna().sum()]


def test_a_small_segment_is_reported_and_does_not_block():
    train, test = regions()
    test.loc[test.region == "tiny", "x"] += 3
    report = compare(train, test, policy=BY_REGION | {"thresholds": {"cohens_d": {"block": 0.5}}})
    assert report.verdict == "pass"
    assert (find(report, "rows", None, "tiny").status, find(report, "rows", None, "tiny").reason) == (
        "skipped",
        "segment_too_small",
    )
    assert "too small to judge: region 'tiny'" in str(report)


def test_a_large_segment_that_vanishes_blocks_and_a_small_one_does_not():
    train, test = sides(5000, region=choice(["north", "south", "tiny"], [0.957, 0.04, 0.003]))
    report = compare(train, test[test.region == "north"], policy=BY_REGION | {"ignore": "region"})
    assert [(f.segment_value, f.reason) for f in report.findings if f.status == "block"] == [
        ("south", "segment_vanished")
    ]


def test_too_many_segments_are_refused():
    with pytest.raises(DriftError, match="300"):
        compare(*sides(region=lambda rng, rows: np.arange(rows) % 301), policy=BY_REGION)


def test_copies_are_found_under_new_ids_and_after_oversampling():
    train, test = sides()
    test.loc[:99, "x"] = train.x[:100]
    assert (
        find(compare(train.assign(id=range(1000)), test.assign(id=range(1000, 2000))), "overlap").value == 0.1
    )
    oversampled = find(compare(pd.concat([train, train]), test), "overlap")
    assert (oversampled.status, oversampled.value) == ("block", 0.1)


def test_ids_show_copies_where_the_features_cannot():
    train = sides(**dict.fromkeys("abc", choice([0, 1])))[0].drop(columns="x").assign(id=range(1000))
    assert compare(train, train).blocking_features == ["overlap"]
    assert compare(train, train, policy={"keys": "id"}).blocking_features == ["overlap"]


def test_shared_keys_with_differing_rows_only_warn():
    overlap = find(compare(*sides(key=lambda rng, rows: np.arange(rows)), policy={"keys": "key"}), "overlap")
    assert (overlap.status, overlap.reason, overlap.value) == ("warn", "shared_keys", 1)


@pytest.mark.parametrize(("mixed_in", "status"), [(("train", "test"), "warn"), (("test",), "block")])
def test_a_sqlite_column_of_numbers_and_text_is_named(tmp_path, mixed_in, status):
    connection = sqlite3.connect(tmp_path / "data.sqlite")
    for name, table in zip(("train", "test"), sides(300), strict=True):
        values = [1, "a", 2.5] if name in mixed_in else [1, 3, 2.5]
        connection.execute(f"CREATE TABLE {name} (x, odd)")
        connection.executemany(f"INSERT INTO {name} VALUES (?, ?)", zip(table.x, values * 100, strict=True))
    connection.commit()
    connection.close()
    schema = find(compare("train", "test", db=f"sqlite:///{tmp_path}/data.sqlite"), "schema", "odd")
    assert schema.status == status
    assert "numbers and text" in schema.message
