"""The two ways out of a block: accepting the run, and the narrowest waivers that would let it by."""

from datetime import timedelta
from typing import Any

from airflow_drift.core.findings import RUN_ERROR, Run

WAIVER_DAYS = 14
MOST_WAIVERS = 1000
"""With more blocks than this, the table is not one to bear with."""


def suggested_acceptance(run: Run) -> str | None:
    """The command that makes a blocked run the new normal, if it is stored and has rows to go by."""
    if not (run.verdict == "block" and run.kind == "drift" and run.history_id and run.test_rows):
        return None
    return f"airflow-drift accept {run.history_id} --reason 'say why' {run.history_options}"


def suggested_waivers(run: Run) -> str | None:
    """The policy's whole `waivers` key as YAML: those in force, then one for each block."""
    blocks = [each for each in run.findings if each.status == "block" and each.measure != RUN_ERROR]
    if not 0 < len(blocks) <= MOST_WAIVERS:
        return None
    import yaml  # Spares a check that passes importing it.

    today, has_segments = run.checked_at.date(), bool(run.policy and run.policy.segments)
    waivers: list[dict[str, Any]] = [
        waiver.model_dump(exclude_none=True) | {"until": waiver.until}
        for waiver in (run.policy.waivers if run.policy else ())
        if waiver.until >= today
    ]
    for feature, measure, by, value in dict.fromkeys(
        (each.feature, each.measure, each.segment_column, each.segment_value) for each in blocks
    ):
        place = {"segment": {} if by is None else {by: value}} if has_segments else {}
        subject = {"measure": measure} if feature is None else {"feature": feature, "measure": measure}
        waivers.append(subject | place | {"reason": "say why", "until": today + timedelta(WAIVER_DAYS)})
    lines = (
        yaml.safe_dump(each, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**6)
        for each in waivers
    )
    return "waivers:\n" + "\n".join(f"  - {line.strip()}" for line in lines)
