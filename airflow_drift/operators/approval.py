"""A person's decision on a blocked run."""

import re
from hashlib import blake2b
from typing import Any

from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import Context, Param
from airflow.sdk.exceptions import AirflowFailException

from airflow_drift.core.findings import WARNING_STATUSES, Run
from airflow_drift.operators.check import CheckOperator
from airflow_drift.operators.request import body_on_show
from airflow_drift.operators.stopping import skip_later_tasks
from airflow_drift.operators.stored import stored_runs
from airflow_drift.operators.summary import Summary, shorten
from airflow_drift.operators.upstream import Decision, is_a, problems_and_summaries
from airflow_drift.operators.wiring import refuse_mapped
from airflow_drift.report.suggestions import why_not_acceptable
from airflow_drift.tasks.running import retrying_only_outages

ASKED_ABOUT = "asked_about"
START_ANEW = (
    "Airflow cannot change a request that it has made, so start a new DAG run to be asked about this."
)


class DriftApprovalOperator(ApprovalOperator, Decision):
    """Airflow's ApprovalOperator, which shows why the checks before it objected and stores the answer.

    An answer covers what was shown. If a check runs again and finds something else, the task fails.
    """

    asks_a_person = True
    ACCEPT = "Approve as the new normal"

    def __init__(
        self,
        *,
        subject: str = "Go on despite the checks?",
        ignore_downstream_trigger_rules: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            subject=subject, ignore_downstream_trigger_rules=ignore_downstream_trigger_rules, **kwargs
        )
        # Added after `defaults` is checked, so that only a person can choose it.
        self.options = [self.APPROVE, self.ACCEPT, self.REJECT]
        if not self.params:
            self.params["reason"] = Param(
                None, "Kept with a new normal.", type=["null", "string"], title="Why"
            )

    def execute(self, context: Context) -> Any:
        with retrying_only_outages():
            refuse_mapped(context, "ask for approval")
            problems, objections = self._objections(context)
            if problems:
                raise AirflowFailException("There is no verdict to approve. " + " ".join(problems))
            reference = f"Reference: {_fingerprint(objections)}"
        reasons = _code_block(_reasons(objections))
        links = [f"[Open the report]({check['link']})" for check in objections]
        self.body = "\n\n".join([self.body or "", "The checks found:", reasons, *links, reference])
        if not body_on_show(self, context).endswith(reference):
            raise AirflowFailException(
                f"This task has asked about other findings before. {START_ANEW}\n{_reasons(objections)}"
            )
        if any(map(why_not_acceptable, _runs(objections))):  # The reasons above say why.
            self.options = [self.APPROVE, self.REJECT]
        context["ti"].xcom_push(ASKED_ABOUT, objections)
        return super().execute(context)

    def execute_complete(self, context: Context, event: dict[str, Any]) -> Any:
        if "error" in event:
            return super().execute_complete(context, event)
        self.validate_chosen_options(event["chosen_options"])
        approved = event["chosen_options"] in ([self.APPROVE], [self.ACCEPT])
        shown = context["ti"].xcom_pull(task_ids=self.task_id, key=ASKED_ABOUT, map_indexes=-1)
        # A check may have been cleared while the request waited.
        problems, current = self._objections(context)
        with retrying_only_outages():
            is_the_same = not problems and _fingerprint(current) == _fingerprint(shown)
            _record([*shown, *current] if is_the_same else shown, event, approved=approved)
        if approved and problems:
            raise AirflowFailException("The approval covers nothing now. " + " ".join(problems))
        if approved and not is_the_same:
            raise AirflowFailException(
                f"The check has since found something else. {START_ANEW}\n{_reasons(current)}"
            )
        if event["chosen_options"] == [self.ACCEPT]:
            with retrying_only_outages():
                _accept(current, event)
            # Airflow's operator takes anything but its own word for approval as a rejection.
            event = event | {"chosen_options": [self.APPROVE]}
        if not approved:
            self.outlets = []
            if self.ignore_downstream_trigger_rules and not self.fail_on_reject:
                skip_later_tasks(self, context)
        return super().execute_complete(context, event)

    def _objections(self, context: Context) -> tuple[list[str], list[Summary]]:
        """What lacks a verdict, and the runs that blocked or else warned.

        They come directly before this task, or before the branch that led here.
        """
        branches = [
            task for task in self.upstream_list if is_a(task, Decision) and not is_a(task, CheckOperator)
        ]
        problems, objections = [], []
        for task in branches or [self]:
            lacking, checks = problems_and_summaries(task, context["ti"])
            problems += lacking
            objections += [check for check in checks if check["verdict"] != "pass"]
        return problems, [check for check in objections if check["verdict"] == "block"] or objections


def _reasons(checks: list[Summary]) -> str:
    return shorten("\n".join(check["text"] for check in checks)) or "Nothing."


def _code_block(text: str) -> str:
    """Keeps the data's text from being Markdown. Airflow shows its line breaks only if it has a language."""
    fence = max(re.findall("`+", text), key=len, default="") + "```"
    return f"{fence}text\n{text}\n{fence}"


def _runs(checks: list[Summary]) -> list[Run]:
    return [history.load(history_id, with_profiles=False) for history, history_id in stored_runs(checks)]


def _fingerprint(checks: list[Summary]) -> str:
    """The same for two attempts that object to the same things by the same amounts, and for no others."""
    objections = []
    for run in _runs(checks):
        statuses = {"block"} if run.verdict == "block" else WARNING_STATUSES
        for each in run.findings:
            if each.status in statuses:
                place = each.feature, each.other_feature, each.segment_column, each.segment_value
                # Rounded, as sums over the same rows may differ in their last digits.
                sizes = [f"{size or 0:.3g}" for size in (each.value, each.train_value, each.test_value)]
                objections.append(
                    ascii((run.check_name, place, each.measure, each.status, each.reason, sizes))
                )
    return blake2b("\n".join(sorted(objections)).encode(), digest_size=8).hexdigest()


def _record(checks: list[Summary], event: dict[str, Any], *, approved: bool) -> None:
    user = event["responded_by_user"]
    by = user["name"] if user else "the default, after response_timeout"
    for history, history_id in stored_runs(checks):
        # A person may have accepted the run while the request waited, and a timeout must not undo that.
        if user or not history.require(history_id).is_accepted:
            history.record_override(history_id, approved=approved, by=by, at=event["responded_at"])


def _accept(checks: list[Summary], event: dict[str, Any]) -> None:
    reason = (
        str((event.get("params_input") or {}).get("reason") or "").strip()
        or "Chosen in the approval request."
    )
    for history, history_id in stored_runs(checks):
        run = history.require(history_id)
        has_data = run.test_rows or history.load(history_id, with_profiles=False).is_an_empty_period
        # A model's scores and an empty table can be approved, but are nothing to compare later data with.
        if run.kind == "drift" and has_data and not run.is_accepted:
            history.accept(history_id, reason, by=event["responded_by_user"]["name"])
