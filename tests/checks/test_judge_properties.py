"""What must hold for any series: the routes agree, and only a person makes a fault normal."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
import yaml

from airflow_drift import compare, replay
from airflow_drift.history import History
from airflow_drift.report.suggestions import suggested_acceptance, suggested_waivers
from tests.support.schedules import Schedule, doubled, in_cents, week, with_nulls

FAULTS = {
    "cents": (in_cents, "price"),
    "NULLs": (with_nulls, "price"),
    "sentinels": (lambda t: t.assign(age=t.age.mask(t.index % 15 == 0, -9999)), "age"),
    "filled in": (lambda t: t.assign(price=t.price.mask(t.index % 5 == 0, t.price.mean())), "price"),
    "stuck": (lambda t: t.assign(age=40.0), "age"),
    "a new level": (lambda t: t.assign(shop=t.shop.mask(t.index % 4 == 0, "v2")), "shop"),
    "lost rows": (lambda t: t[::3], None),
    "doubled": (doubled, None),
}
RAMPS = {
    "NULLs rise": (lambda t, n: with_nulls(t, 0.05 + 0.18 * n / 12), "price"),
    "rows fall": (lambda t, n: t.iloc[np.linspace(0, len(t) - 1, round(len(t) * 0.93**n)).astype(int)], None),
}
ROUTES = ("rows", "baseline")
each_fault, each_route = pytest.mark.parametrize("fault", FAULTS), pytest.mark.parametrize("route", ROUTES)
slow = pytest.mark.slow


def blamed(findings):
    return {each.feature for each in findings if each.status == "block"}


def by_each_route(periods, url):
    """What blocks the last period: against train's slices, against a window of runs, and in a replay."""
    window = len(periods) - 1
    reports = (
        compare(pd.concat(periods[:-1]), periods[-1]),
        Schedule(url, "baseline", window, periods).reports[-1],
    )
    replayed = replay(pd.concat(periods), period="week", window=window).runs[-1]
    return [*(blamed(each.findings) for each in reports), blamed(replayed.flagged)]


@slow
@pytest.mark.parametrize("lasting", [0, 1, 2])
@each_fault
def test_the_three_routes_give_one_verdict(sqlite_url, fault, lasting):
    change, feature = FAULTS[fault]
    seed, warming = list(FAULTS).index(fault), 0.3 * lasting
    periods = [week(n, seed=seed).assign(age=lambda table, n=n: table.age + warming * n) for n in range(11)]
    periods[len(periods) - lasting :] = map(change, periods[len(periods) - lasting :])
    assert by_each_route(periods, sqlite_url) == [{feature} if lasting else set()] * 3


@slow
@pytest.mark.parametrize("ramp", RAMPS)
def test_a_ramp_blocks_on_all_routes(sqlite_url, ramp):
    change, feature = RAMPS[ramp]
    assert by_each_route([change(week(n, 800), n) for n in range(13)], sqlite_url) == [{feature}] * 3


@slow
@each_route
@each_fault
def test_a_fault_blocks_until_it_is_accepted_and_then_no_more(sqlite_url, route, fault):
    change, feature = FAULTS[fault]
    schedule = Schedule(sqlite_url, route, 6, map(week, range(8)))
    schedule.weeks(9, change)
    assert [blamed(each.findings) for each in schedule.reports[-9:]] == [{feature}] * 9
    schedule.accept()
    assert [schedule.again().blocking_features, *schedule.weeks(3, change)] == [[]] * 4


@slow
def test_a_lasting_fault_is_one_incident_to_the_end_of_a_replay():
    table = pd.concat(in_cents(week(n)) if n >= 9 else week(n) for n in range(24))
    assert [
        (each.periods, list(each.features)) for each in replay(table, period="week", window=8).incidents
    ] == [(15, ["price"])]


@slow
@pytest.mark.parametrize(
    "policy", [{"thresholds": {"ks": {"block": 0.1}}}, {"time": "off"}, {"ignore": "at"}]
)
@pytest.mark.parametrize("good_runs", [0, 3])
def test_a_fault_that_fills_train_blocks_under_any_policy(sqlite_url, policy, good_runs):
    schedule = Schedule(sqlite_url, "rows", 6, map(week, range(6 + good_runs)), policy)
    assert schedule.weeks(9, in_cents) == [["price"]] * 9


@slow
@each_fault
def test_a_train_that_holds_a_blocked_week_blocks_until_that_is_mended(sqlite_url, fault):
    change, feature = FAULTS[fault]
    schedule = Schedule(sqlite_url, periods=map(week, range(9)))
    schedule.weeks(1, change), schedule.weeks(2)
    blocks = [each for each in schedule.reports[-1].findings if each.status == "block"]
    assert {(each.feature, each.message[:26]) for each in blocks} == {(feature, "train still holds 2024-W10")}
    assert compare(pd.concat(schedule.periods[-9:-1]), schedule.periods[-1]).verdict == "warn"
    schedule.periods[9] = week(9)
    assert schedule.weeks(2) == [[], []]


@slow
@each_route
@each_fault
def test_the_waivers_that_a_block_offers_hold_until_their_date(sqlite_url, route, fault):
    change, _ = FAULTS[fault]
    schedule = Schedule(sqlite_url, route, 6, map(week, range(8)))
    schedule.weeks(1, change)
    policy = yaml.safe_load(suggested_waivers(schedule.reports[-1]))
    assert [*schedule.weeks(7, change, policy), *schedule.weeks(1, policy=policy)] == [[]] * 8
    assert schedule.weeks(1, change) != [[]]


@pytest.mark.parametrize(
    "policy",
    [
        {"waivers": [{"feature": "age", "reason": "known", "until": "2099-01-01"}]},
        {"importance": {"age": 0, "price": 1}},
    ],
    ids=["waiver", "importance"],
)
@each_fault
def test_a_waiver_or_an_importance_changes_only_its_own_findings(policy, fault):
    def others(report):
        findings = (each for each in report.findings if each.measure != "importance")
        return {(f.feature, f.other_feature, f.measure): f.status for f in findings if f.feature != "age"}

    *train, test = map(week, range(8))
    sides = pd.concat(train), FAULTS[fault][0](test).assign(age=7.0)
    plain, eased = compare(*sides), compare(*sides, policy=policy)
    assert (others(eased), blamed(eased.findings)) == (others(plain), {FAULTS[fault][1]} - {"age"})


@pytest.mark.parametrize("name", ["month", "season_model", "order_id", "created", "total"])
@pytest.mark.parametrize("fault", ["cents", "NULLs", "filled in"])
def test_renaming_a_column_of_a_declared_kind_changes_nothing(name, fault):
    def statuses(name):
        *train, test = (week(number, 200) for number in range(8))
        sides = (each.rename(columns={"price": name}) for each in (pd.concat(train), FAULTS[fault][0](test)))
        report = compare(*sides, policy={"features": {name: {"kind": "numeric"}}})
        return {
            f.measure: (f.status, f.novelty)
            for f in report.findings
            if (f.feature, f.other_feature) == (name, None)
        }

    assert statuses(name) == statuses("price")


@slow
@each_route
@pytest.mark.parametrize("lapse", ["gate: off", "ignore", "importance", "limits off", "pin", "accept"])
def test_a_run_that_passed_by_a_lapse_is_no_precedent(sqlite_url, route, lapse):
    policies = {
        "gate: off": {"features": {"price": {"gate": "off"}}},
        "ignore": {"ignore": "price"},
        "importance": {"importance": {"price": 0, "age": 1}},
        "limits off": {
            "features": {"price": dict.fromkeys(["ks", "cliffs_delta", "out_of_range", "wild_values"], "off")}
        },
    }
    schedule = Schedule(sqlite_url, route, 1 if route == "baseline" else 6, map(week, range(9)))
    with History(sqlite_url) as history:
        if lapse in policies:
            assert schedule.weeks(1, in_cents, policies[lapse]) == [[]]
        else:
            blocked = schedule.run(in_cents(week(9)))
            history.pin(blocked.history_id) if lapse == "pin" else schedule.accept()
            assert schedule.weeks(7, in_cents) == [[]] * 7
            history.unpin("s") if lapse == "pin" else schedule.accept(blocked, undo=True)
        history.prune(datetime.now(UTC), delete=True)
    assert schedule.weeks(2, in_cents) == [["price"]] * 2


@slow
def test_pruning_changes_no_later_verdict(tmp_path):
    def later_findings(prune):
        url = f"sqlite:///{tmp_path}/{prune}.db"
        schedule = Schedule(url, "baseline", 3)
        schedule.calls(with_nulls(week(n, 120), 0.002 * n + 0.5 * (n == 6)) for n in range(75))
        with History(url) as history:
            assert history.prune(datetime.now(UTC), delete=prune).deleted
        return [
            schedule.run(change(week(75 + n, 120))).findings
            for n, change in enumerate([with_nulls, in_cents])
        ]

    assert later_findings(prune=True) == later_findings(prune=False)


BEYOND_SIGNALS = {
    "a lost column": lambda t: t.drop(columns="age"),
    "a few wild values": lambda t: t.assign(age=t.age.mask(t.index < 12, 1e12)),
    "respelt": lambda t: t.assign(shop=t.shop.str.upper()),
    "swapped": lambda t: t.rename(columns={"age": "price", "price": "age"}),
    "a leak": lambda t: pd.concat([t[:300], week(0)[:100].assign(at=t["at"].to_numpy()[300:])]),
    "few rows": lambda t: t[::20],
    "dates of 1970": lambda t: t.assign(at=t["at"].mask(t.index % 10 == 0, pd.Timestamp(0))),
}


@slow
@pytest.mark.parametrize("policy", [{}, {"time": "off"}, {"segments": "shop"}], ids=str)
@pytest.mark.parametrize("change", [*FAULTS, *BEYOND_SIGNALS])
def test_where_an_accept_is_offered_the_same_data_then_passes(sqlite_url, policy, change):
    *train, test = map(week, range(8))
    test = (BEYOND_SIGNALS.get(change) or FAULTS[change][0])(test)
    schedule = Schedule(sqlite_url, window=7, periods=[*train, test], policy=policy)
    first = schedule.reports[-1]
    assert bool(suggested_acceptance(first)) == (first.verdict == "block")
    schedule.accept()
    assert [schedule.again().blocking_features for _ in range(2)] == [[], []]


def test_no_accept_is_offered_where_a_written_limit_rules_it_out(sqlite_url):
    report = compare(
        week(0), in_cents(week(1)), history=sqlite_url, policy={"features": {"price": {"max": 500}}}
    )
    for shown in (str(report), report.to_html()):
        assert ("airflow-drift accept" in shown, "holds as written: max on price" in shown) == (False, True)
