"""Verdicts and durations, through whichever of StatsD, Datadog and OpenTelemetry Airflow is set up for."""

from datetime import timedelta

from airflow.sdk.observability.stats import Stats, normalize_name_for_stats

from airflow_drift.core.findings import Run, TaskAttempt


def send_metrics(run: Run, task: TaskAttempt) -> None:
    check = normalize_name_for_stats(run.check_name, log_warning=False)
    tags = {"check": check, "dag_id": task.dag_id, "task_id": task.task_id}
    # The verdict is in the name, as plain StatsD has no tags.
    Stats.incr(f"drift.verdict.{run.verdict}", tags=tags)
    Stats.timing("drift.duration", timedelta(seconds=run.duration_seconds), tags=tags)
