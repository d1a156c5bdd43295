"""In words: which run a check was compared with, and whether this one takes its place."""

from datetime import datetime

from airflow_drift.core.findings import FIT_ROWS, Run
from airflow_drift.report.formats import moment

_CHOSEN_AS = {
    "pinned": ", which is pinned",
    "accepted": ", which was accepted",
    "nearest": ", the nearest good run",
}
_UNFIT = {
    "too_few_rows": f"has under {FIT_ROWS} rows",
    "no_target": "lacks the target",
    "inconclusive": "has findings that may be faults",
}


def baseline_used(run: Run) -> str | None:
    if (history_id := run.details.get("baseline_id")) is None:
        return None
    text = f"run {history_id}"
    if about := run.details.get("baseline"):
        text += f" of {moment(datetime.fromisoformat(about['data_time']))}"
        text += _CHOSEN_AS.get(about["chosen_as"], "")
        if merged := len(about["runs"]) - 1:
            text += f", merged with {merged:,} more"
    return text


def why_no_baseline(run: Run) -> str | None:
    """Only for a run that would be the next baseline otherwise."""
    is_against_baseline = "baseline_id" in run.details or run.train_rows is None
    if not (run.unfit_reason and is_against_baseline and run.verdict in ("pass", "warn")):
        return None
    return f"This batch {_UNFIT[run.unfit_reason]}, so it is not fit to be a baseline unless you accept it."
