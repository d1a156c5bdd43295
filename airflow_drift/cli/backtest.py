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
    from airflow_drift.checks.backtest import Rejudged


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
    from airflow_drift.checks.backtest import backtest as judge_again

    with existing_history(history, history_conn_id, history_schema, check) as store:
        results = judge_again(store, policy, check, since=since and since.replace(tzinfo=UTC), last=last)
    changes = Counter(result.change for result in results)
    if as_json:
        runs = [
            asdict(result.run)
            | {
                "new_verdict": result.verdict,
                "new_blocking_features": result.blocking_features,
                "change": result.change,
                "gaps": result.gaps,
            }
            for result in results
        ]
        echo_json(
            {"newly_blocked": changes["newly_blocked"], "let_through": changes["let_through"], "runs": runs}
        )
        return

    echo_table([*RUN_HEADINGS, "was", "would be", "change", "blocked by"], list(map(_row, results)))
    if gaps := Counter(gap for result in results for gap in result.gaps):
        typer.echo("\nA ? marks a verdict that the history alone cannot settle:")
        for gap, count in gaps.items():
            echo(f"- in {count:,} of {len(results):,} runs: {gap}")
    blocked = sum(result.verdict == "block" for result in results)
    typer.echo(
        f"\nThis policy would block {blocked:,} of {len(results):,} runs: "
        f"{changes['newly_blocked']:,} newly blocked, {changes['let_through']:,} let through."
    )


def _row(result: "Rejudged") -> list[str]:
    verdict = result.verdict + "?" * bool(result.gaps)
    reasons = blockers(result.blocking_features)
    if result.change == "let_through":
        reasons = f"no longer {blockers(result.run.blocking_features)}"
    return [
        *describe(result.run),
        result.run.verdict,
        verdict,
        (result.change or "").replace("_", " "),
        reasons,
    ]
