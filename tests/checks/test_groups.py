"""Rows that come in groups."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from airflow_drift import Baseline, DriftError, compare
from airflow_drift.stats.clusters import Clusters
from tests.support.findings import find


def orders(seed, customers=60, each=50, population=None):
    """With a `population`, the same customers every time."""
    people, rng = np.random.default_rng(population or seed + 1000), np.random.default_rng(seed)
    rows = customers * each

    def own(values):
        return np.repeat(values, each)

    level = people.normal(size=customers)
    return pd.DataFrame(
        {
            "customer_id": own([f"c{population or seed}-{number}" for number in range(customers)]),
            "age": own(people.integers(18, 80, customers)),
            "spend": own(level) + rng.normal(0, 0.5, rows),
            "income": own(people.lognormal(10, 0.7, customers)),
            "tenure": own(np.where(people.random(customers) < 0.1, np.nan, people.normal(30, 9, customers))),
            "city": own(people.choice(list("abcdefghijklmnop"), customers)),
            "is_member": own(people.random(customers) < 0.15),
            "noise": rng.normal(size=rows),
        }
    )


def scattered(column, value, share):
    def fault(table):
        is_hit = np.random.default_rng(0).random(len(table)) < share
        return table.assign(**{column: table[column].mask(is_hit, value)})

    return fault


@pytest.fixture(params=["rows", "baseline"])
def check(request, tmp_path):
    def against_baseline(train, test, **options):
        name = f"check {len(names)}"
        names.append(name)
        *_, last = (
            compare(Baseline(name), table, history=f"sqlite:///{tmp_path}/history.db", **options)
            for table in (train, test)
        )
        return last

    names = []
    return compare if request.param == "rows" else against_baseline


@pytest.mark.slow
def test_other_customers_from_one_population_seldom_block(check):
    verdicts = [check(orders(seed), orders(seed + 100)).verdict for seed in range(10)]
    assert verdicts.count("block") <= 1


def test_with_group_off_every_row_counts_and_the_values_are_the_same():
    grouped, plain = (
        compare(orders(0), orders(100), policy={"group": group}) for group in ("Customer_ID", "off")
    )
    assert (grouped.verdict != "block", plain.verdict) == (True, "block")
    wide, narrow = (find(run, "cohens_d", "age") for run in (grouped, plain))
    assert (wide.value, wide.effective_rows, narrow.effective_rows) == (narrow.value, 60, None)
    by_customer = stats.ttest_ind(*(orders(seed).age[::50] for seed in (0, 100)))
    assert wide.p_value == pytest.approx(by_customer.pvalue, rel=0.05)
    assert (find(grouped, "ks", "noise").effective_rows or 3000) > 2000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "fault"),
    [
        ("income", lambda table: table.assign(income=table.income * 100)),
        ("spend", lambda table: table.assign(spend=table.spend + 1.5)),
        ("noise", lambda table: table.assign(noise=table.noise + 0.6)),
        ("city", lambda table: table.assign(city=table.city.str.upper())),
        ("age", scattered("age", -9999, 0.03)),
        ("income", scattered("income", np.nan, 0.08)),
        ("income", scattered("income", 25_000, 0.12)),
        ("city", scattered("city", "unknown", 0.08)),
    ],
)
def test_faults_still_block(check, column, fault):
    assert check(orders(0), fault(orders(100))).blocking_features == [column]


def test_customers_who_are_on_both_sides_are_no_excuse(check):
    train, test = orders(0, population=7), orders(1, population=7)
    assert check(train, test.assign(spend=test.spend + 0.65)).blocking_features == ["spend"]


def test_the_first_of_several_keys_is_the_group_even_if_it_is_ignored():
    train, test = (
        orders(seed).rename(columns={"customer_id": "who"}).assign(line=np.arange(3000) % 50)
        for seed in (0, 100)
    )
    run = compare(train, test, policy={"keys": ["who", "line"], "ignore": "who"})
    assert find(run, "ks", "age").effective_rows == 60


def test_too_few_groups_to_show_drift_warn_and_an_unknown_column_is_refused():
    run = compare(orders(0, 8), orders(100, 8), policy={"group": "customer_id"})
    assert (find(run, "groups").status, find(run, "groups").value) == ("warn", pytest.approx(8))
    with pytest.raises(DriftError, match="Did you mean 'customer_id'"):
        compare(orders(0), orders(1), policy={"group": "customer"})


def test_the_intraclass_correlation_of_a_one_way_anova():
    table = orders(0)
    ratio = stats.f_oneway(*table.spend.to_numpy().reshape(60, 50)).statistic
    clusters = Clusters.of(np.repeat(np.arange(60.0), 50))
    assert clusters.icc(table.spend.to_numpy()) == pytest.approx((ratio - 1) / (ratio + 49))
    is_high = (table.spend > 0).to_numpy(float)
    assert clusters.agreement(is_high) == pytest.approx(clusters.icc(is_high))
