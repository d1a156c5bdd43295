"""What release 0.6.0 (6b85942) documented is still there. record.py made promises.json."""

import pytest

from airflow_drift import Policy
from airflow_drift.history import History
from tests.released.recordings import promises
from tests.released.v0_6_0 import interface

PROMISES = promises("v0_6_0")

WAIVER = {"reason": "a fix is due", "until": "2099-01-01"}
EVERY_KEY = {
    "target": "label",
    "keys": ["order_id"],
    "ignore": ["debug_*"],
    "columns": ["*"],
    "segments": ["country"],
    "group": "customer_id",
    "time": "at",
    "period": "week",
    "min_rows": 50,
    "normality_test": "anderson",
    "thresholds": {"ks": {"warn": 0.2, "block": 0.5}, "overlap": "off"},
    "features": {
        "price": {"gate": "off", "kind": "numeric", "min": 0, "max": 500},
        "country": {"values": ["DE", "FR"]},
        "order_id": {"unique": True},
    },
    "importance": {"price": 0.4},
    "waivers": [WAIVER | {"feature": "price", "measure": "ks", "segment": {"country": "DE"}}],
    "measures": ["shop.checks:p95_change"],
    "model": {
        "metrics": {
            "roc_auc": {"min": {"warn": 0.8, "block": 0.7}, "max": 0.99, "max_drop": 0.1},
            "f1": {"champion_margin": "off"},
        },
        "classes": {"cat": {"recall": {"min": 0.9}}},
        "fit": {"bias": 0.35, "variance": 0.1},
        "champion_margin": 0.01,
        "baseline": "off",
    },
}


def assert_kept(part, found):
    lost = {heading: set(names) - set(found.get(heading, ())) for heading, names in PROMISES[part].items()}
    assert {heading: names for heading, names in lost.items() if names or heading not in found} == {}


@pytest.mark.parametrize("part", ["names", "arguments", "options"])
def test_names_arguments_and_commands(part):
    assert_kept(part, getattr(interface, part)())


def test_json_keys(tmp_path):
    assert_kept("json", interface.json_keys(tmp_path))


def test_views_of_a_new_history(history_url):
    with History(history_url, create=True) as history:
        history.prepare()
    assert_kept("views", interface.views(history_url))


@pytest.mark.parametrize(
    "policy",
    [
        EVERY_KEY,
        {"time": "off", "group": "off", "normality_test": "shapiro", "model": {"fit": "off"}},
        *({"period": period} for period in ("hour", "day", "month", "quarter", "year")),
    ],
)
def test_policy_keys(policy):
    Policy(**policy)


def test_a_policy_can_name_each_measure_and_kind():
    names = PROMISES["policy"]
    Policy(thresholds=names["thresholds"], features={"price": names["features"]})
    Policy(
        thresholds=dict.fromkeys(names["thresholds"], "off"),
        features={"price": dict.fromkeys(names["features"], "off")},
    )
    Policy(waivers=[WAIVER | {"measure": name} for name in names["waivers"]])
    Policy(model={"metrics": {name: {"max": 0.5} for name in names["metrics"]}})
    Policy(features={kind: {"kind": kind} for kind in names["kinds"]})
