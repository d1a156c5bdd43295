"""What a waiver covers, and the waivers that a block suggests."""

from datetime import date

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_drift import Policy, compare, evaluate
from airflow_drift.catalogue.policy import load_policy
from airflow_drift.gate.judge import judge
from airflow_drift.report.suggestions import suggested_waivers
from tests.support.findings import choice, find, normal, sides


def waiving(*waivers, **policy):
    return {"waivers": [{"reason": "sale", "until": "2999-01-01", **each} for each in waivers], **policy}


def blocks(report):
    return {
        (f.feature, f.measure, f.segment_column, f.segment_value)
        for f in report.findings
        if f.status == "block"
    }


def test_a_waiver_is_data_and_ends_after_its_day():
    train, test = sides()
    policy = Policy(waivers=[{"feature": "x", "reason": "new sensor", "until": "2030-01-31"}])
    findings = compare(train, test + 2).findings
    waived = judge(findings, policy, "drift", date(2030, 1, 31))
    assert {(f.waived_until, f.waiver_reason) for f in waived if f.status == "waived"} == {
        ("2030-01-31", "new sensor")
    }
    assert [f.message for f in waived] == [f.message for f in findings]
    assert "block" not in {f.status for f in waived}
    assert judge(waived, policy, "drift", date(2030, 2, 1)) == findings


def test_a_wildcard_covers_the_features_that_it_matches():
    train, test = sides(price_net=normal(), price_gross=normal())
    report = compare(train, test + 2, policy=waiving({"feature": "PRICE_*"}))
    assert report.blocking_features == ["x"]
    assert "[waived until 2999-01-01: sale]" in str(report)


@pytest.mark.parametrize(
    ("change", "measure"),
    [
        (lambda table: table.drop(columns="price"), "schema"),
        (lambda table: table.assign(price=table.price.astype(str) + " EUR"), "schema"),
        (lambda table: table.assign(price=np.nan), "missing"),
    ],
)
def test_a_lost_retyped_or_emptied_column_needs_its_measure_named(change, measure):
    train, test = sides(price=normal())
    assert compare(train, change(test), policy=waiving({"feature": "price"})).verdict == "block"
    named = waiving({"feature": "price", "measure": measure})
    assert compare(train, change(test), policy=named).verdict == "warn"


def test_a_waiver_for_one_segment_opens_no_other():
    train, test = sides(4000, country=choice(["DE", "FR", *"abcdefghijklmnopqr"]))
    test.loc[test.country.isin(["DE", "FR"]), "x"] += 2
    report = compare(
        train, test, policy=waiving({"feature": "x", "segment": {"Country": "DE"}}, segments="country")
    )
    assert {place for *_, place in blocks(report)} == {"FR"}
    assert find(report, "ks", "x", "DE").status == "waived"


FAULTS = {
    "shift": lambda table, name: table[name] + 2,
    "in a segment": lambda table, name: table[name] + 3 * (table.shop == "no"),
    "in the NULL segment": lambda table, name: table[name] + 3 * table.shop.isna(),
    "emptied": lambda table, name: np.nan,
    "sentinels": lambda table, name: table[name].where(table.index % 10 > 0, -9999),
}
NAMES = ["x", "yes", "a: b*"]


@pytest.mark.slow
@settings(max_examples=15, deadline=None, derandomize=True)
@given(faults=st.dictionaries(st.sampled_from(NAMES), st.sampled_from(list(FAULTS)), min_size=1, max_size=2))
def test_the_suggested_waivers_clear_just_the_blocks_that_were_shown(faults, tmp_path_factory):
    train, test = sides(2000, shop=choice(["no", None, *"abcdefgh"]), **dict.fromkeys(NAMES[1:], normal()))
    broken = test.assign(**{name: FAULTS[fault](test, name) for name, fault in faults.items()})
    policy = waiving({"measure": "overlap"}, segments="shop")
    shown = compare(train, broken, policy=policy)
    path = tmp_path_factory.mktemp("waivers") / "policy.yaml"
    path.write_text(f"segments: shop\n{suggested_waivers(shown)}")
    assert load_policy(path).waivers[0] == Policy(**policy).waivers[0]
    assert (shown.verdict, compare(train, broken, policy=path).verdict) == ("block", "warn")

    worse = broken.assign(**{name: broken[name].fillna(0) * 9 + 50 for name in NAMES})
    assert blocks(compare(train, worse, policy=path)) == blocks(
        compare(train, worse, policy=policy)
    ) - blocks(shown)


def test_a_model_checks_blocks_can_be_waived_too():
    table = sides(y=choice([0, 1]))[0]
    options = {"test": table, "label": "y", "score": "x"}
    limits = {"model": {"metrics": {"recall": {"min": 0.9}}}}
    blocked = evaluate(**options, policy=limits)
    assert blocked.blocking_features == ["baseline", "recall"]
    assert evaluate(**options, policy=limits | yaml.safe_load(suggested_waivers(blocked))).verdict == "warn"
