"""A person's decision on a blocked run."""

import textwrap
from typing import Any

from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException

from airflow_drift.hooks.connections import database_for
from airflow_drift.operators.check import CheckOperator
from airflow_drift.operators.summary import Summary, shorten
from airflow_drift.operators.upstream import Decision, is_a, problems_and_summaries
from airflow_drift.operators.wiring import refuse_mapped
from airflow_drift.tasks.running import retrying_only_outages

ASKED_ABOUT = "asked_about"


class DriftApprovalOperator(ApprovalOperator, Decision):
    """Airflow's ApprovalOperator, which shows why the checks before it objected and stores the answer."""

    def __init__(self, *, subject: str = "Go on despite the checks?", **kwargs: Any) -> None:
        super().__init__(subject=subject, **kwargs)

    def execute(self, context: Context) -> Any:
        with retrying_only_outages():
            refuse_mapped(context, "ask for approval")
        objections = self._objections(context)
        # The answer holds for the runs that were shown, even if a check has been cleared and run since.
        context["ti"].xcom_push(ASKED_ABOUT, objections)
        # Indented, the data's text is a code block, and never Markdown or HTML.
        reasons = textwrap.indent(shorten("\n".join(check["text"] for check in objections)), " " * 4)
        self.body = f"{self.body or ''}\n\nThe checks found:\n\n{reasons or 'Nothing.'}"
        return super().execute(context)

    def execute_complete(self, context: Context, event: dict[str, Any]) -> Any:
        if "error" not in event:
            self.validate_chosen_options(event["chosen_options"])
            approved = event["chosen_options"] == [self.APPROVE]
            with retrying_only_outages():
                self._record(context, event, approved=approved)
            if not approved:
                self.outlets = []
        return super().execute_complete(context, event)

    def _objections(self, context: Context) -> list[Summary]:
        """The runs that blocked or warned, directly before this task or before the branch that led here."""
        branches = [
            task for task in self.upstream_list if is_a(task, Decision) and not is_a(task, CheckOperator)
        ]
        objections = []
        for task in branches or [self]:
            problems, checks = problems_and_summaries(task, context["ti"])
            if problems:
                raise AirflowFailException("There is no verdict to approve. " + " ".join(problems))
            objections += [check for check in checks if check["verdict"] != "pass"]
        return [check for check in objections if check["verdict"] == "block"] or objections

    def _record(self, context: Context, event: dict[str, Any], *, approved: bool) -> None:
        from airflow_drift.history import History

        user = event["responded_by_user"]
        by = user["name"] if user else "the default, after response_timeout"
        for check in context["ti"].xcom_pull(task_ids=self.task_id, key=ASKED_ABOUT, map_indexes=-1):
            with History(database_for(check["history_conn_id"]), check["history_schema"]) as history:
                history.record_override(
                    check["history_id"], approved=approved, by=by, at=event["responded_at"]
                )
