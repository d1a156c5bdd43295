"""Which run is the baseline, and what pruning must leave."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from airflow_drift.errors import UsageError
from tests.support.history import attempt, column, day, make_run, profile_of, row_counts, sql


def baseline_id(history, on=99, task=None, name="gate"):
    run = history.baseline(name, day(on), task)
    return run and run.history_id


def test_the_baseline_is_the_newest_run_fit_to_be_one(history):
    first = history.save(make_run("pass", on=1))
    fit = history.save(make_run("warn", on=3, profiles={"test": profile_of([7, 8])}))
    history.save(make_run("pass", on=2, checked_at=day(20)))
    approved = history.save(make_run("block", on=4))
    history.record_override(approved, approved=True, by="ann", at=day(4))
    history.record_override(history.save(make_run("warn", on=4)), approved=False, by="ann", at=day(4))
    history.save(make_run("inconclusive", on=4))
    history.save(make_run("error", on=5))
    history.save(make_run("pass", on=6, profiles={}))
    history.save(make_run("pass", on=6, profiles={"train": profile_of([1]), "test": profile_of([])}))
    history.save(make_run("pass", on=7, task=attempt("cleared")))
    history.save(make_run("block", on=7, task=attempt("cleared", 2)))
    other = history.save(make_run("pass", on=8, name="other"))
    future = history.save(make_run("pass", on=11))

    baseline = history.baseline("gate", day(10), None)

    assert baseline.history_id == fit
    assert baseline.profiles["test"].columns["price"].numbers.bins.low.tolist() == [7, 8]
    assert baseline_id(history, on=11) == future
    assert baseline_id(history, on=0) == first
    assert baseline_id(history, name="unknown") is None
    assert baseline_id(history, name="other", task=attempt()) == other


def test_a_retry_is_not_compared_with_its_own_first_attempt(history):
    outside = history.save(make_run(on=1))
    own = history.save(make_run(on=2, task=attempt("today")))
    assert baseline_id(history, task=attempt("today", 2)) == outside
    assert baseline_id(history, task=attempt("tomorrow")) == own


def test_a_pin_wins_until_it_is_moved_or_removed(history):
    old, blocked, new = (history.save(make_run(v, on)) for on, v in enumerate(["pass", "block", "pass"], 1))
    other = history.save(make_run(name="other"))

    history.pin(old)
    assert baseline_id(history) == old
    history.pin(blocked)
    assert (baseline_id(history), baseline_id(history, on=1)) == (blocked, old)
    assert baseline_id(history, name="other") == other
    assert history.unpin("gate").history_id == blocked
    assert baseline_id(history) == new


def test_a_run_without_test_rows_cannot_be_pinned(sqlite_history):
    for run in (make_run("error"), make_run("block", profiles={"test": profile_of([])})):
        with pytest.raises(UsageError, match="no profile of test rows"):
            sqlite_history.pin(sqlite_history.save(run))


@pytest.mark.usefixtures("short_memory")
def test_pruning_previews_then_deletes_all_but_what_is_in_use(history, history_url):
    for on, verdict in enumerate(["pass", "block", "pass", "pass", "warn", "block", "error"], 1):
        history.save(make_run(verdict, on))
    history.pin(1)
    history.record_override(2, approved=True, by="ann", at=day(2))

    preview = history.prune(day(50))
    assert [run.history_id for run in preview.deleted] == [6, 3, 2]
    kept = {run.history_id: reason for run, reason in preview.kept}
    assert kept == {7: "latest", 5: "baseline", 4: "baseline", 1: "pinned"}
    assert row_counts(history_url) == [7, 7, 6]

    assert history.prune(day(50), delete=True) == preview
    assert row_counts(history_url) == [4, 4, 3]
    assert column(history_url, "SELECT count(*) FROM drift_overrides") == [0]


@pytest.mark.usefixtures("short_memory")
def test_pruning_goes_by_when_a_run_was_checked_and_keeps_to_the_named_check(sqlite_history):
    history = sqlite_history
    for name in ("gate", "other"):
        history.save(make_run("block", on=1, name=name, checked_at=day(30)))
        history.save(make_run("block", on=2, name=name))
        history.save(make_run("block", on=3, name=name))
    assert [run.history_id for run in history.prune(day(30), "gate").deleted] == [2]


def test_runs_dated_in_the_future_do_not_cost_today_its_baseline(sqlite_history):
    today = sqlite_history.save(make_run(on=1))
    now = datetime.now(UTC)
    for days in (1, 2, 3):
        sqlite_history.save(make_run(data_time=now + timedelta(days)))
    sqlite_history.prune(day(9), delete=True)
    assert sqlite_history.baseline("gate", now).history_id == today


@pytest.mark.parametrize("seed", range(4))
def test_pruning_brings_no_run_back_and_changes_no_answer(sqlite_history, sqlite_url, seed):
    history, generator, names = sqlite_history, random.Random(seed), ["gate", "renamed"]
    tasks = [attempt(f"r{number}") for number in range(8)]
    for checked in range(24):
        on = generator.randrange(len(tasks))
        verdict, name = generator.choice(["pass", "block"]), generator.choice(names)
        history.save(make_run(verdict, on, name=name, task=tasks[on], checked_at=day(checked)))
    history.pin(generator.randint(1, 8))

    def answers():
        baselines = [baseline_id(history, task=task, name=name) for task in tasks for name in names]
        return baselines, sql(sqlite_url, "SELECT history_id FROM drift_latest ORDER BY 1")

    def visible():
        return set(column(sqlite_url, "SELECT history_id FROM drift_history"))

    answered, was_visible = answers(), visible()
    assert history.prune(day(22), generator.choice([None, *names]), delete=True).deleted
    assert answers() == answered
    assert visible() <= was_visible


def test_the_past_is_the_last_judged_runs_and_all_that_were_accepted(history):
    old = history.save(make_run("block", on=1))
    history.accept(old, "a new shop", by="ann")
    first = history.save(make_run("pass", on=2))
    history.save(make_run("pass", on=3, task=attempt("cleared")))
    blocked = history.save(make_run("block", on=3, task=attempt("cleared", 2)))
    waived = history.save(make_run("waived", on=4, details={"period": "day"}))
    history.save(make_run("error", on=5))
    good = history.save(make_run("warn", on=6, profiles={"test": profile_of([7, 8])}))
    own = history.save(make_run("block", on=7, task=attempt("today")))
    history.save(make_run("pass", on=8))
    history.save(make_run("pass", on=7, name="other"))

    past = history.past("gate", day(7), attempt("today", 2), last=3)

    assert [(run.summary.history_id, [each.status for each in run.flagged]) for run in past] == [
        (old, ["block"]),
        (first, []),
        (blocked, ["block"]),
        (waived, ["waived"]),
        (good, []),
    ]
    assert past[3].details == {"period": "day"}
    assert (past[4].profile().rows, past[4].profile("train")) == (2, None)

    history.accept(own, "a sale")
    assert history.past("gate", day(7), attempt("today", 2))[-1].is_own


def test_an_acceptance_shows_in_the_views_until_it_is_undone(history, history_url):
    blocked = history.save(make_run("block", task=attempt(), details={"baseline_id": 7}))
    history.save(make_run("pass", on=2, task=attempt(task_id="another")))

    def shown(view):
        columns = "accepted_by, accepted_reason, baseline_id"
        return sql(history_url, f"SELECT {columns} FROM {view} WHERE verdict = 'block'")

    assert history.accept(blocked, "it's 100% real", by="ann").outcome == "pass"
    assert shown("drift_verdicts") == shown("drift_history") == [("ann", "it's 100% real", 7)]
    assert shown("drift_latest") == []

    assert history.undo_acceptance(blocked, by="bob").outcome == "block"
    assert shown("drift_verdicts") == shown("drift_history") == shown("drift_latest") == [(None, None, 7)]
    assert column(history_url, "SELECT decided_by FROM drift_acceptances ORDER BY acceptance_id") == [
        "ann",
        "bob",
    ]


def test_an_acceptance_moves_a_pin_once_and_undoing_it_moves_it_back(sqlite_history):
    history = sqlite_history
    pinned, blocked, _ = (history.save(make_run(v, on)) for on, v in enumerate(["pass", "block", "pass"], 1))
    assert history.pin(pinned, "the model's data", by="ann").pin.reason == "the model's data"
    history.accept(blocked, "a new shop")
    assert baseline_id(history) == blocked
    history.undo_acceptance(blocked)
    assert baseline_id(history) == pinned
    history.accept(blocked, "it is real after all")
    history.pin(pinned)
    assert baseline_id(history) == pinned


def test_a_later_rejection_undoes_an_acceptance(sqlite_history):
    blocked = sqlite_history.save(make_run("block"))
    sqlite_history.accept(blocked, "a sale")
    sqlite_history.record_override(blocked, approved=False, by="bob", at=day(2))
    assert (sqlite_history.require(blocked).outcome, baseline_id(sqlite_history)) == ("block", None)


def test_pruning_keeps_the_window_the_past_and_what_was_accepted(sqlite_history):
    history, used = sqlite_history, {"baseline_id": 1, "baseline": {"name": "gate", "window": 3}}
    for on in range(1, 81):
        history.save(make_run("block" if on == 9 else "pass", on))
    history.save(make_run(on=81, name="reader", details=used))
    history.accept(9, "a sale")

    kept = {run.history_id: reason for run, reason in history.prune(day(90), "gate").kept}
    past = dict.fromkeys([1, 2, 3, *range(16, 77)], "shows what is usual")
    assert kept == past | {9: "accepted", 80: "latest"} | dict.fromkeys([77, 78, 79], "baseline")


def test_an_upgrade_finds_what_earlier_runs_waived_and_were_compared_with(history, history_url):
    history.save(make_run("pass"))
    history.save(make_run("waived", on=2, details={"baseline_id": 1}))
    sql(history_url, "UPDATE drift_runs SET baseline_id = NULL, waived_features = NULL")
    sql(history_url, "UPDATE drift_version SET version_num = '0006'")
    history.prepare()
    run = history.require(2)
    assert (run.baseline_id, run.waived_features, baseline_id(history)) == (1, ("price",), 1)
