"""Which runs count: the views, and the Python methods that must agree with them."""

import random
from itertools import groupby

import pytest

from airflow_drift.core.findings import Finding
from airflow_drift.errors import UsageError
from airflow_drift.history import Override, Reading
from tests.support.history import attempt, column, day, make_run, sql


def ids_in(url, view):
    return column(url, f"SELECT DISTINCT history_id FROM {view} ORDER BY history_id")


def test_only_the_last_attempt_of_each_task_instance_counts(history, history_url):
    history.save(make_run("block", task=attempt()))
    counted = [
        history.save(make_run(task=attempt(try_number=2))),
        history.save(make_run(task=attempt(map_index=0))),
        history.save(make_run(task=attempt("r2"))),
        history.save(make_run(task=attempt(task_id="other"))),
        history.save(make_run(task=attempt(dag_id="other"))),
        history.save(make_run()),
        history.save(make_run()),
    ]
    for view in ("drift_history", "drift_verdicts", "drift_trend"):
        assert ids_in(history_url, view) == counted
    assert [run.history_id for run in history.runs()] == counted[::-1]
    assert [run.history_id for run in history.runs(every_attempt=True) if run.is_superseded] == [1]


def test_attempts_go_by_when_they_ran(history, history_url):
    history.save(make_run("pass", task=attempt(try_number=3), checked_at=day(1)))
    recreated = history.save(make_run("block", task=attempt(try_number=1), checked_at=day(3)))
    history.save(make_run("pass", task=attempt(try_number=4), checked_at=day(2)))  # hung, and stored late

    assert ids_in(history_url, "drift_history") == ids_in(history_url, "drift_latest") == [recreated]
    assert history.latest("gate").history_id == recreated


def test_a_backfill_is_not_latest_and_an_error_hides_the_pass_before_it(history, history_url):
    def latest():
        in_view = sql(history_url, "SELECT history_id, verdict FROM drift_latest WHERE check_name = 'gate'")
        for run in (history.latest("gate"), history.checks()[0]):
            assert in_view == [(run.history_id, run.verdict)]
        return in_view[0]

    history.save(make_run("pass", on=5))
    history.save(make_run("block", on=2, checked_at=day(6)))
    history.save(make_run("block", on=9, name="other"))
    assert latest() == (1, "pass")
    history.save(make_run("error", on=6))
    assert latest() == (4, "error")


def test_the_trend_view_matches_a_plain_loop(history, history_url):
    generator = random.Random(3)
    series = [("a", None), ("a", "north"), ("a", "south"), ("b", None), (None, None)]
    points = {}
    for on in generator.sample(range(1, 13), 12):
        for name in ("one", "two"):
            findings = [
                Finding(
                    feature=feature,
                    segment_column=segment and "region",
                    segment_value=segment,
                    measure="ks",
                    value=generator.choice([None, 0.25, 0.5, 0.75]),
                    status=generator.choice(["pass", "pass", "block"]),
                )
                for feature, segment in generator.sample(series, 4)
            ]
            history_id = history.save(make_run(on=on, name=name, findings=tuple(findings)))
            for finding in findings:
                key = name, finding.feature, finding.segment_value
                points.setdefault(key, []).append((on, history_id, finding))

    data_times = dict(sql(history_url, "SELECT history_id, data_time FROM drift_runs"))
    expected = set()
    for (_, feature, segment), line in points.items():
        previous = None, None
        for _, group in groupby(sorted(line), key=lambda point: point[2].status):
            streak = list(group)
            for length, (_, history_id, finding) in enumerate(streak, 1):
                expected.add((history_id, feature, segment, *previous, length, data_times[streak[0][1]]))
                previous = finding.value, finding.status

    columns = "history_id, feature, segment_value, previous_value, previous_status, streak, streak_since"
    assert set(sql(history_url, f"SELECT {columns} FROM drift_trend")) == expected
    assert max(row[5] for row in expected) > 3


def test_a_filter_on_time_does_not_cut_a_streak_short(history, history_url):
    for on in (1, 2, 3):
        history.save(make_run("block", on=on))
    assert column(history_url, "SELECT streak FROM drift_trend WHERE data_time > '2024-01-02 18:00'") == [3]


def test_a_trend_gives_each_feature_its_worst_status_and_its_values_on_all_rows(history):
    limits = {"gated_value": 0.1, "warn_at": 0.2, "block_at": 0.5}
    findings = (
        Finding(measure="rows", value=50, status="warn"),
        Finding(feature="price", measure="cohens_d", value=-0.1, is_primary=True, status="pass", **limits),
        Finding(
            feature="price", segment_column="c", segment_value="x", measure="ks", value=1, status="block"
        ),
    )
    for on in (4, 1, 3, 2):
        history.save(make_run(on=on, findings=findings))

    trend = history.trend("gate", day(3), 2)

    assert [point.run.data_time for point in trend] == [day(2), day(3)]
    price = trend[0].features["price"]
    assert (price.status, price.worst_measure, price.primary_measure) == ("block", "ks", "cohens_d")
    assert price.readings == {"cohens_d": Reading(-0.1, "pass", 0.1, 0.2, 0.5)}
    assert trend[0].features[None].status == "warn"


def test_a_list_of_dags_hides_all_other_runs(history):
    mine = history.save(make_run(on=1, task=attempt(dag_id="mine")))
    theirs = history.save(make_run(on=2, task=attempt(dag_id="theirs")))
    outside = history.save(make_run(on=3))
    cases = [
        (["mine"], {mine}),
        ([], set()),
        (["mine", None], {mine, outside}),
        (None, {mine, theirs, outside}),
    ]
    for dag_ids, visible in cases:
        assert {run.history_id for run in history.runs(dag_ids=dag_ids)} == visible
        assert {run.history_id for run in history.checks(dag_ids)} == visible
        assert {point.run.history_id for point in history.trend("gate", dag_ids=dag_ids)} == visible


def test_every_override_is_kept_and_the_last_one_counts(history, history_url):
    blocked = history.save(make_run("block", task=attempt()))
    history.record_override(blocked, approved=False, by="ann", at=day(2))
    for _retry in range(2):
        history.record_override(blocked, approved=True, by="zoë", at=day(3))

    assert history.latest("gate").override == Override(approved=True, by="zoë", at=day(3))
    assert column(history_url, "SELECT decided_by FROM drift_overrides ORDER BY override_id") == [
        "ann",
        "zoë",
    ]
    for view in ("drift_history", "drift_latest", "drift_verdicts"):
        shown = sql(history_url, f"SELECT verdict, override_approved, override_by FROM {view}")
        assert shown == [("block", True, "zoë")]

    history.save(make_run("block", task=attempt(try_number=2)))
    assert history.latest("gate").override is None


def test_neither_a_broken_run_nor_an_unknown_one_can_be_approved(sqlite_history):
    broken = sqlite_history.save(make_run("error"))
    with pytest.raises(UsageError, match="measured nothing"):
        sqlite_history.record_override(broken, approved=True, by="ann", at=day(2))
    with pytest.raises(UsageError, match="no run 7"):
        sqlite_history.record_override(7, approved=True, by="ann", at=day(2))


def test_one_features_trend_is_found_by_an_index_on_sqlite(sqlite_history, sqlite_url):
    sqlite_history.save(make_run())
    query = "SELECT * FROM drift_trend WHERE check_name = 'gate' AND feature = 'price'"
    steps = [row[-1] for row in sql(sqlite_url, f"EXPLAIN QUERY PLAN {query}")]
    assert any(step.startswith("SEARCH r USING INDEX drift_runs_by_name") for step in steps)
    assert [step.split()[0] for step in steps if step.split()[1] == "f"] == ["SEARCH"]
