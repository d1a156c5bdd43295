"""`airflow-drift backtest`: what a policy would have done to past runs."""

from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from airflow_drift.cli.common import AsJson, HistoryConnId, HistorySchema, HistoryUrl, exits_cleanly
from airflow_drift.cli.stored import (
    RUN_HEADINGS,
    CheckName,
    blockers,
    describe,
    echo,
    echo_json,
    echo_table,
    existing_history,
)

if TYPE_CHECKING:
    from airflow_drift.checks.backtest import Replay


@exits_cleanly
def backtest(
    policy: Annotated[Path, typer.Option(metavar="FILE", help="The policy to try.")],
    check: CheckName = None,
    since: Annotated[datetime | None, typer.Option(metavar="DATE", help="From this data time (UTC).")] = None,
    last: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="Only so many of the newest runs.")
    ] = None,
    as_json: AsJson = False,
    history: HistoryUrl = None,
    history_conn_id: HistoryConnId = None,
    history_schema: HistorySchema = None,
) -> None:
    """Show which past runs a policy would have blocked or let through."""
    from airflow_drift.checks.backtest import backtest as replay_all

    with existing_history(history, history_conn_id, history_schema, check) as store:
        replays = replay_all(store, policy, check, since=since and since.replace(tzinfo=UTC), last=last)
    changes = Counter(replay.change for replay in replays)
    if as_json:
        runs = [
            asdict(replay.run)
            | {
                "new_verdict": replay.verdict,
                "new_blocking_features": replay.blocking_features,
                "change": replay.change,
                "gaps": replay.gaps,
            }
            for replay in replays
        ]
        echo_json(
            {"newly_blocked": changes["newly_blocked"], "let_through": changes["let_through"], "runs": runs}
        )
        return

    echo_table([*RUN_HEADINGS, "was", "would be", "change", "blocked by"], list(map(_row, replays)))
    if gaps := Counter(gap for replay in replays for gap in replay.gaps):
        typer.echo("\nA ? marks a verdict that the history alone cannot settle:")
        for gap, count in gaps.items():
            echo(f"- in {count:,} of {len(replays):,} runs: {gap}")
    blocked = sum(replay.verdict == "block" for replay in replays)
    typer.echo(
        f"\nThis policy would block {blocked:,} of {len(replays):,} runs: "
        f"{changes['newly_blocked']:,} newly blocked, {changes['let_through']:,} let through."
    )


def _row(replay: "Replay") -> list[str]:
    verdict = replay.verdict + "?" * bool(replay.gaps)
    reasons = blockers(replay.blocking_features)
    if replay.change == "let_through":
        reasons = f"no longer {blockers(replay.run.blocking_features)}"
    return [
        *describe(replay.run),
        replay.run.verdict,
        verdict,
        (replay.change or "").replace("_", " "),
        reasons,
    ]
