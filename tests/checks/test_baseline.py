"""Comparing with a stored profile."""

import uuid
import zlib
from functools import partial

import numpy as np
import pandas as pd
import pytest

from airflow_drift import Baseline, DriftError, accept, compare
from airflow_drift.history import History
from airflow_drift.profiles.stored_format import pack
from airflow_drift.stats.membership import hashes_of
from tests.support.findings import find


def day(seed, rows=6000):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "flag": rng.random(rows) < 0.3,
            "region": rng.choice(["north", "south"], rows),
            "tail": rng.choice([f"c{level}" for level in range(900)], rows),
            "zip": rng.choice([f"{code:05}" for code in range(900)], rows),
            "as_text": rng.lognormal(size=rows).astype(str),
            "date": f"2026-01-{seed + 1:02}",
            "id": np.arange(rows) + seed * rows,
            "uuid": [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(rows)],
        }
    )


@pytest.fixture
def daily(tmp_path):
    history = f"sqlite:///{tmp_path}/history.sqlite"
    return lambda table, **options: compare(Baseline("daily"), table, history=history, **options)


def test_the_first_run_records_one_and_says_so(daily):
    first = daily(day(0))
    assert (first.verdict, find(first, "not_compared").reason) == ("warn", "baseline_recorded")
    second = daily(day(1))
    assert (second.verdict, second.details["baseline_id"]) == ("pass", first.history_id)
    assert second.feature_kinds == compare(day(0), day(1)).feature_kinds


def test_values_from_a_stored_profile_are_within_their_bounds(daily):
    policy = {"segments": ["region"]}
    daily(day(0), policy=policy)
    today = day(1).assign(x=lambda table: table.x + 0.3)
    stored, direct = daily(today, policy=policy), compare(day(0), today, policy=policy)
    pairs = [
        (find(stored, f.measure, f.feature, f.segment_value), f)
        for f in direct.findings
        if f.n_test and f.feature and not f.other_feature and f.error_bound is not None
    ]
    pairs = [
        (found, truth) for found, truth in pairs if found.reason not in ("approximate", "levels_too_rare")
    ]
    assert any(found.error_bound for found, _ in pairs)
    for found, truth in pairs:
        assert abs(found.value - truth.value) <= found.error_bound + 1e-12, found
        assert found.is_primary == truth.is_primary
        assert found.error_bound <= 0.002 + 50 / found.n_train or found.measure not in ("cliffs_delta", "ks")


def test_faults_block_and_a_blocked_run_is_not_the_next_baseline(daily):
    first = daily(day(0))
    broken = (
        day(1)
        .assign(x=lambda table: table.x + 1, region=lambda table: table.region.str.upper())
        .drop(columns="flag")
    )
    broken.loc[:1199, "tail"] = "NEW"
    assert set(daily(broken).blocking_features) == {"x", "region", "flag", "tail"}
    again = daily(broken)
    assert (again.verdict, again.details["baseline_id"]) == ("block", first.history_id)


def test_a_mistyped_baseline_is_an_error_and_not_a_first_run(daily, tmp_path):
    daily(day(0))
    with pytest.raises(DriftError, match="Did you mean 'daily'"):
        compare(Baseline("dayly"), day(1), name="other", history=f"sqlite:///{tmp_path}/history.sqlite")
    with pytest.raises(DriftError, match="pass `history`"):
        compare(Baseline("daily"), day(1))


def test_a_waived_run_is_no_baseline_so_the_block_returns_with_the_waivers_end(daily):
    daily(day(0))
    moved = day(1).assign(x=lambda table: table.x + 2)
    assert (
        daily(moved, policy={"waivers": [{"feature": "x", "reason": "sale", "until": "2999-01-01"}]}).verdict
        == "warn"
    )
    assert daily(moved).blocking_features == ["x"]


def test_a_column_that_was_lost_and_ignored_stays_known(daily):
    daily(day(0))
    later = [daily(day(seed).drop(columns="flag"), policy={"ignore": "flag"}).verdict for seed in (1, 2, 3)]
    assert later == ["pass"] * 3


def test_kinds_follow_the_data_from_one_baseline_to_the_next(daily):
    def table(levels, rooms):
        return pd.DataFrame({"level": levels, "rooms": rooms, "x": np.linspace(0, 1, 200)})

    rooms = ["1", "2", "3", "4"] * 50
    daily(table([f"v{index}" for index in range(200)], rooms))
    changed = table(["a", "b"] * 100, [*rooms[1:], "5+"])
    assert daily(changed).blocking_features == ["level"]
    daily(changed, policy={"features": {"level": {"gate": "off"}}})
    third = daily(changed.assign(x=changed.x[::-1].to_numpy()))
    assert [(f.feature, f.reason) for f in third.findings if f.feature and f.is_flagged] == [
        ("level", "not_in_baseline")
    ]
    assert daily(table("BROKEN", rooms)).blocking_features == ["level"]


def labelled(seed, rows=2000, x=0.0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"x": rng.normal(x, size=rows), "churned": (rng.random(rows) < 0.2).astype(int)})


@pytest.mark.parametrize(
    "unfit", [labelled(1, 40), labelled(1).drop(columns="churned")], ids=["tiny", "no target"]
)
def test_a_batch_that_says_too_little_is_not_the_next_baseline(daily, unfit):
    policy = {"target": "churned", "thresholds": {"volume": "off"}}
    first, second = daily(labelled(0), policy=policy), daily(unfit, policy=policy)
    assert second.verdict != "block"
    assert "not fit to be a baseline" in str(second)
    third = daily(labelled(2).assign(churned=0), policy=policy)
    assert (third.blocking_features, third.details["baseline_id"]) == (["churned"], first.history_id)


def test_a_tiny_first_batch_serves_only_for_batches_as_tiny(daily):
    first, tiny = daily(labelled(0, 40)), daily(labelled(1, 40, x=5))
    assert (tiny.blocking_features, tiny.details["baseline_id"]) == (["x"], first.history_id)
    whole = daily(labelled(2))
    assert (whole.verdict, find(whole, "not_compared").reason) == ("warn", "baseline_recorded")
    assert daily(labelled(3)).details["baseline_id"] == whole.history_id


def test_a_backfill_is_compared_with_the_nearest_good_run(daily, tmp_path):
    runs = [daily(labelled(on), data_time=f"2024-01-{on}") for on in (10, 15, 20)]
    broken = daily(labelled(1, x=2), data_time="2024-01-01")
    assert broken.blocking_features == ["x"]
    assert "train: baseline daily, from run 1 of 2024-01-10, the nearest good run" in str(broken)

    with History(f"sqlite:///{tmp_path}/history.sqlite") as history:
        history.pin(runs[2].history_id)
    assert daily(labelled(2), data_time="2024-01-14").details["baseline_id"] == runs[1].history_id
    assert "from run 3 of 2024-01-20, which is pinned" in str(daily(labelled(3), data_time="2024-02-01"))


def test_a_window_gives_what_its_rows_would_within_the_error_bounds(tmp_path):
    options = {"history": f"sqlite:///{tmp_path}/history.sqlite", "policy": {"segments": ["region"]}}
    days = [day(seed, 3000).assign(x=lambda table, seed=seed: table.x + seed / 100) for seed in range(5)]
    days[2]["x"] += 3
    verdicts = [compare(Baseline("w", window=3), table, **options).verdict for table in days]
    assert verdicts[2] == "block"

    today = day(5, 3000).assign(x=lambda table: table.x + 0.3)
    merged = compare({"baseline": "w", "window": "3"}, today, **options)
    direct = compare(
        pd.concat([days[1], days[3], days[4]]), today, policy=options["policy"] | {"time": "off"}
    )

    assert (merged.details["baseline"]["runs"], merged.train_rows) == ([5, 4, 2], 9000)
    assert merged.verdict == direct.verdict
    for measure, feature in [
        ("cohens_d", "x"),
        ("ks", "x"),
        ("cliffs_delta", "as_text"),
        ("total_variation", "region"),
    ]:
        found, truth = (find(run, measure, feature) for run in (merged, direct))
        assert abs(found.value - truth.value) <= found.error_bound + truth.error_bound + 1e-9
        assert (found.error_bound < 0.02, found.is_primary) == (True, truth.is_primary)
    assert find(merged, "ks", "x", "north").n_train == find(direct, "ks", "x", "north").n_train


def test_a_window_starts_anew_at_an_accepted_block_and_follows_the_newest_columns(tmp_path):
    url = f"sqlite:///{tmp_path}/history.sqlite"
    check = partial(compare, Baseline("w", window=12), history=url)
    for seed in range(3):
        check(labelled(seed))
    accept(check(labelled(3, x=3).drop(columns="churned")).history_id, reason="a new feed", history=url)
    check(labelled(4, x=3).drop(columns="churned").assign(added=[1, 2] * 1000))
    last = check(labelled(5, x=3).drop(columns="churned").assign(added=[1, 2] * 1000))
    assert (last.verdict, last.details["baseline"]["runs"]) == ("pass", [5, 4])
    with pytest.raises(DriftError, match="from 1 to 1,000, not 0"):
        compare(Baseline("w", window=0), labelled(0), history=url)


def test_what_a_baseline_cannot_see_does_not_read_as_a_pass(daily):
    daily(day(0))
    assert find(daily(day(1)), "total_variation", "tail").status == "skipped"


def with_levels(seed, names, rows):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"level": rng.choice(names, rows), "x": rng.normal(size=rows)})


SHOPS = [f"shop {number}" for number in range(300)]
STATES = [f"State {number}" for number in range(50)]


@pytest.mark.parametrize(
    ("before", "after", "rows"),
    [
        (SHOPS, SHOPS + [f"new {name}" for name in SHOPS], 1500),
        (STATES, [name.upper() for name in STATES], 200),
    ],
    ids=["half move to new ones", "respelt"],
)
@pytest.mark.parametrize("window", [1, 3])
def test_levels_too_rare_to_name_are_still_seen_to_change(tmp_path, before, after, rows, window):
    check = partial(compare, Baseline("rare", window), history=f"sqlite:///{tmp_path}/history.sqlite")
    _, *same = (check(with_levels(seed, before, rows)) for seed in range(4))
    assert [find(run, "unseen", "level").status for run in same] == ["pass"] * 3
    assert check(with_levels(9, after, rows)).blocking_features == ["level"]


def test_no_rare_level_can_be_read_back(daily):
    stored = daily(with_levels(0, SHOPS, 900).assign(level=SHOPS * 3)).profiles["test"]
    assert b"shop" not in zlib.decompress(pack(stored))
    strangers = hashes_of(f"shop {number}" for number in range(300, 5300))
    assert 0.4 < stored.columns["level"].levels.rare.bloom.misses(strangers).mean() < 0.6


def test_a_join_that_misaligns_rows_blocks_against_a_baseline_too(daily):
    def table(seed):
        x, noise = np.random.default_rng(seed).normal(size=(2, 2000))
        return pd.DataFrame({"x": x, "y": x + noise / 2})

    daily(table(0))
    shuffled = table(1).assign(y=table(2).y)
    stored, direct = (
        find(run, "correlation_shift", "x") for run in (daily(shuffled), compare(table(0), shuffled))
    )
    assert (stored.status, stored.value) == ("block", pytest.approx(direct.value, abs=stored.error_bound))
    assert stored.train_value == pytest.approx(table(0).corr("spearman").x.y, abs=stored.error_bound)


def test_a_run_without_profiles_finds_the_same_and_a_stored_one_keeps_them(daily):
    light, whole = (compare(day(0, 500), day(1, 500), with_profiles=wanted) for wanted in (False, True))
    assert (light.findings, light.details, light.profiles) == (whole.findings, whole.details, {})
    assert "<html" in light.to_html()
    assert list(daily(day(0, 500), with_profiles=False).profiles) == ["test"]
