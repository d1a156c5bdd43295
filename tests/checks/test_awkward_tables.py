"""Tables as people really have them get the right verdict on every database and engine.

Cases that share a pair of tables are columns of it, as writing tables is the slow part.
"""

import json
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from airflow_drift import DriftError, Table, compare, evaluate
from airflow_drift.report.explanations import explain
from tests.support.databases import SampleDatabase
from tests.support.findings import choice, find, normal, sides

MARKUP = "<script>{{ x }}[red]'; --"


@pytest.fixture(
    params=[
        "sqlite-stream",
        "postgres-stream",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in (
                "duckdb-stream",
                "mysql-stream",
                "snowflake-stream",
                "parquet-stream",
                "parquet-pushdown",
                "s3-stream",
                "postgres-pushdown",
                "duckdb-pushdown",
                "trino-pushdown",
                "spark-pushdown",
            )
        ),
    ]
)
def setting(request):
    return request.param.split("-")


@pytest.fixture
def database(request, setting):
    return SampleDatabase(setting[0], request.getfixturevalue(f"{setting[0]}_url"))


@pytest.fixture
def gate(database, setting):
    def run(train, test, policy=None):
        database.write("train", train)
        database.write("test", test)
        report = compare("train", "test", db=database.url, engine=setting[1], policy=policy)
        json.dumps(report.to_dict(), allow_nan=False)
        return report

    return run


def with_nulls(make, share, dtype):
    return lambda rng, rows: pd.Series(make(rng, rows), dtype=dtype).mask(rng.random(rows) < share)


def explanation(report, feature):
    return next(each for each in explain(report.findings) if each.feature == feature)


def test_nulls_constants_and_rare_flags_pass(gate):
    train, test = sides(
        holes=with_nulls(normal(), 0.2, float),
        whole=with_nulls(lambda rng, rows: rng.integers(0, 50, rows), 0.1, "Int64"),
        flag=with_nulls(choice([True, False]), 0.1, "boolean"),
        empty=lambda rng, rows: np.nan,
        five=lambda rng, rows: 5,
        tenth=lambda rng, rows: 0.1,
        letter=lambda rng, rows: "k",
        rare=lambda rng, rows: (np.arange(rows) % 100 == 0).astype(int),
        sparse=with_nulls(normal(), 0.995, float),
    )
    test = test[:200].assign(rare=0, sparse=np.nan)
    report = gate(train, test)
    assert report.verdict == "pass"
    assert find(report, "cohens_d", "holes").n_train == train.holes.count()
    assert find(report, "missing", "whole").test_value == pytest.approx(test.whole.isna().mean())
    assert (report.feature_kinds["whole"], report.feature_kinds["flag"]) == ("numeric", "boolean")
    assert find(report, "total_variation", "flag").train_value == pytest.approx(train.flag.mean())
    assert (find(report, "not_compared", "empty").status, find(report, "not_compared", "empty").reason) == (
        "skipped",
        "no_values",
    )
    assert [find(report, "cohens_d", name).value for name in ("five", "tenth")] == [0, 0]
    assert find(report, "total_variation", "letter").value == 0


def test_broken_columns_block_and_say_why(gate):
    def prices(rng, rows):
        return rng.integers(100_000, 900_000, rows)

    train, test = sides(
        emptied=normal(),
        five=lambda rng, rows: 5,
        price=prices,
        shifted=normal(),
        outlier=normal(),
        retyped=normal(),
        case=choice(["Yes", "No"]),
        dot=choice(["admin", "blue"]),
        space=choice(["a", "b", "c"], [0.03, 0.48, 0.49]),
    )
    test = test.assign(
        emptied=np.nan,
        five=7,
        price=test.price * 2,
        shifted=test.shifted + 2,
        retyped=test.retyped.astype(str),
        case=test.case.replace("Yes", "yes"),
        dot=test["dot"].replace("admin", "admin."),
        space=test.space.replace("a", "a "),
    )
    train.loc[:19, "shifted"] = test.loc[:19, "shifted"] = -9999
    train.loc[0, "outlier"], test.loc[:49, "outlier"] = -1e6, -9999
    report = gate(train, test)
    assert set(report.blocking_features) == set(train) - {"x"}
    assert explanation(report, "emptied").text.startswith("NULL 0% -> 100%")
    assert "sentinel" in explanation(report, "outlier").advice
    assert find(report, "cohens_d", "five").reason == "no_variance"
    assert find(report, "schema", "retyped").reason == "retyped"
    assert "numbers as text" in explanation(report, "retyped").text
    for feature, spellings in {
        "case": "'Yes' -> 'yes'",
        "dot": "'admin' -> 'admin.'",
        "space": "'a' -> 'a '",
    }.items():
        assert spellings in explanation(report, feature).text


def test_nan_is_missing_and_infinities_are_counted_and_judged(gate, database):
    if not database.has_infinities:
        pytest.skip("MySQL cannot store infinities.")
    train, test = sides(alike=normal(), worse=normal())
    for table in (train, test):
        table.loc[:9, "alike"], table.loc[10:19, "alike"], table.loc[20:49, "alike"] = np.inf, -np.inf, np.nan
    test.loc[:49, "worse"] = np.inf
    report = gate(*(pa.table({name: table[name].to_numpy() for name in table}) for table in (train, test)))
    assert report.blocking_features == ["worse"]
    assert find(report, "missing", "alike").test_value == 0.03
    assert find(report, "infinite", "alike").test_value == 20 / 970
    assert find(report, "cohens_d", "alike").train_value == pytest.approx(train.alike[50:].mean())


def test_the_same_values_under_other_types_are_no_drift(gate, database):
    train, test = sides()
    tenths, whole = np.arange(1000) % 7 / 10, np.arange(1000) % 9
    train = train.assign(
        real=tenths.astype("float32"), decimal=[Decimal(f"{v:.1f}") for v in tenths], whole=whole
    )
    train = train.assign(flag=whole > 3, constant=np.float32(0.1))
    test = test.assign(
        real=tenths, decimal=tenths, whole=whole.astype(float), flag=(whole > 3).astype(int), constant=0.1
    )
    if database.name in ("sqlite", "snowflake"):  # Their REAL is a double.
        train = train.assign(real=tenths, constant=0.1)
    report = gate(train, test)
    assert report.verdict == "pass"
    assert [find(report, "ks", name).value for name in ("real", "decimal", "whole", "constant")] == [
        0,
        0,
        0,
        0,
    ]
    assert find(report, "total_variation", "flag").value == 0


def test_large_values_keep_their_precision(gate):
    rng = np.random.default_rng(0)
    small = [(rng.normal(shift, 1, 1001) * 8).round() / 8 for shift in (0, 0.125)]
    num_acc_4 = np.array([10000000.2] + [10000000.1, 10000000.3] * 500)
    train, test = (
        pd.DataFrame(
            {
                "e9": x + 1e9,
                "e15": x + 1e15,
                "big": (x * 8).astype(int) + 9 * 10**18,
                "nist": num_acc_4 + step,
            }
        )
        for x, step in zip(small, (0, 0.1), strict=True)
    )
    report = gate(train, test)
    d = (small[0].mean() - small[1].mean()) / np.sqrt((small[0].var() + small[1].var()) / 2)
    assert [find(report, "cohens_d", name).value for name in ("e9", "e15", "big")] == pytest.approx(
        [d] * 3, abs=1e-9
    )
    assert find(report, "hedges_g", "nist").value == pytest.approx(-(1 - 3 / 7999), abs=1e-6)


def test_an_outlier_and_a_long_tail_do_not_block(gate):
    shares = 1 / np.arange(1, 4001)
    train, test = sides(
        5001,
        tail=choice([f"c{i}" for i in range(4000)], shares / shares.sum()),
        unit=lambda rng, rows: rng.random(rows),
    )
    test.loc[0, "unit"] = 1e15
    report = gate(train, test)
    assert (report.verdict, report.feature_kinds["tail"]) == ("pass", "categorical")
    delta = find(report, "cliffs_delta", "unit")
    truth = np.sign(train.unit.to_numpy()[:, None] - test.unit.to_numpy()).mean()
    assert abs(delta.value - truth) - 1e-12 <= delta.error_bound <= 0.002


def test_odd_names_and_markup_stay_text(gate):
    names = ["two words", "a.b", 'say "hi"', "it's", "100%", "a:b", ":b", "café", "default", MARKUP]
    train, test = sides(**dict.fromkeys(names, normal()), level=choice(["plain", MARKUP]))
    test = test.assign(**{MARKUP: test[MARKUP] + 2, "level": MARKUP}).rename(
        columns={"x": "X", "café": "CAFÉ"}
    )
    report = gate(train, test[test.columns[::-1]], {"segments": ["level"]})
    assert set(report.blocking_features) == {MARKUP, "level", "rows"}
    for name in ["x", *names]:
        assert find(report, "cohens_d", name).train_value == pytest.approx(train[name].mean())
    assert find(report, "ks", MARKUP, segment_value=MARKUP).status == "block"
    assert f"{MARKUP}: median" in str(report)


def test_numbers_in_text_are_judged_as_numbers(gate):
    def as_text(values):
        return np.where(np.arange(len(values)) % 10 == 0, "", values.astype(str))

    postcodes = [f"{code:05}" for code in range(100, 5100, 10)]
    train, test = sides(same=normal(), moved=normal(), cast=normal(), commas=normal(), zip=choice(postcodes))
    test["moved"] += 1
    numbers = test.copy()
    for table in (train, test):
        table["same"], table["moved"] = as_text(table.same), as_text(table.moved)
        table["commas"] = table.commas.astype(str).str.replace(".", ",")
    test["cast"] = test.cast.astype(str)
    report = gate(train, test, {"features": {"cast": {"kind": "numeric"}}})
    assert set(report.blocking_features) == {"moved", "commas"}
    assert find(report, "cohens_d", "cast").test_value == pytest.approx(numbers.cast.mean())
    assert (find(report, "missing", "same").test_value, find(report, "ks", "same").n_test) == (0.1, 900)
    assert "decimal commas" in explanation(report, "commas").advice
    assert report.feature_kinds["zip"] == "categorical"


def test_identifiers_times_and_free_text_are_not_compared_or_kept(gate):
    def table(start):
        rng, serial = np.random.default_rng(start), np.arange(start, start + 600)
        return pd.DataFrame(
            {
                "serial": serial,
                "order_id": serial * 977,
                "uuid": [str(uuid.UUID(bytes=rng.bytes(16))) for _ in serial],
                "mail": [f"user{number // 20}@example.org" for number in serial],
                "note": [f"ticket {number} was closed without a reply" for number in serial],
                "seen": pd.to_datetime(serial * 3600, unit="s"),
                "day": [f"2026-{1 + start // 600:02}-{1 + number % 28:02}" for number in serial],
                "created_at": 1_700_000_000 + serial // 3,
                "payload": [json.dumps({"n": int(number) // 50}) for number in serial],
                "blob": [rng.bytes(4) for _ in serial],
                "x": rng.normal(size=600),
                "rising": serial + 0.0,
            }
        )

    report = gate(table(0), table(600))
    assert report.blocking_features == ["rising"]
    skipped = {f.feature for f in report.findings if f.measure == "not_compared"}
    assert skipped == set(table(0)) - {"x", "rising"}
    for name in skipped:
        kept = report.profiles["test"].columns[name]
        named = kept.levels.counts if kept.levels else {}
        assert (kept.numbers, named, find(report, "missing", name).status) == (None, {}, "pass")


def test_overlap_tells_copies_from_natural_twins(gate):
    flags = [table.drop(columns="x") for table in sides(**dict.fromkeys("abc", choice([True, False])))]
    assert find(gate(*(table.assign(id=range(1000)) for table in flags)), "overlap").status == "pass"
    train, _ = sides(level=choice(["a", "b", None]))
    report = gate(train, train)
    assert report.blocking_features == ["overlap"]
    assert "same rows" in explanation(report, None).advice
    assert "`overlap: off`" in explanation(report, None).advice


def test_a_time_split_passes(gate):
    train, test = sides(
        customer_id=lambda rng, rows: np.arange(rows), tenure=lambda rng, rows: np.arange(rows) % 24
    )
    train = train.assign(month="2026-01", churned=np.random.default_rng(1).random(1000) < 0.2)
    test = test.assign(month="2026-07", tenure=test.tenure + 6)
    policy = {"target": "churned", "keys": ["customer_id", "month"], "features": {"tenure": {"gate": "off"}}}
    report = gate(train, test, policy)
    assert report.verdict == "pass"
    assert find(report, "ks", "tenure").value > 0.2
    assert find(report, "not_compared", "churned").reason == "target_not_in_test"


def test_too_few_rows_block_and_missing_things_are_named(gate, database, setting, tmp_path):
    gate(*sides(100, n=lambda rng, rows: np.arange(rows) + 0.5))
    options = {"db": database.url, "engine": setting[1], "history": f"sqlite:///{tmp_path}/history.sqlite"}
    for rows in (0, 1, 10):
        report = compare("train", Table("test", "n < :rows", {"rows": rows}), **options)
        assert (find(report, "rows").status, report.test_rows) == ("block", rows)
        assert report.history_id is not None
    with pytest.raises(DriftError, match=r"Did you mean '(\w+\.)*train(\.parquet)?'"):
        compare("trian", "test", **options)


def test_model_metrics_with_one_class_are_null_and_a_gate_on_them_blocks(database, setting):
    database.write("scored", pd.DataFrame({"label": 0, "score": np.linspace(0, 0.4, 200)}))
    policy = {"model": {"baseline": "off", "metrics": {"precision": {"min": 0}}}}
    report = evaluate(
        test="scored", label="label", score="score", db=database.url, engine=setting[1], policy=policy
    )
    assert [(f.value, f.reason) for f in (find(report, "roc_auc"), find(report, "precision"))] == [
        (None, "one_class"),
        (None, "none_predicted_positive"),
    ]
    assert report.blocking_features == ["precision"]
