"""A check that fails, skips or carries on when it blocks."""

from typing import Any, Literal

from airflow.sdk import Context, SkipMixin
from airflow.sdk.exceptions import AirflowFailException

from airflow_drift.operators.check import CheckOperator
from airflow_drift.operators.stopping import skip_later_tasks
from airflow_drift.operators.summary import Summary
from airflow_drift.operators.wiring import refuse_mapped
from airflow_drift.tasks.arguments import is_parsing, require_choice

ON_BLOCK = ("fail", "skip", "continue")


class GateOperator(CheckOperator, SkipMixin):
    # Without this, clearing a task that the gate skipped would run it.
    inherits_from_skipmixin = True

    def __init__(self, *, on_block: Literal["fail", "skip", "continue"] = "fail", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.on_block = on_block
        if is_parsing():
            require_choice("on_block", on_block, ON_BLOCK)

    def check_wiring(self, context: Context) -> None:
        require_choice("on_block", self.on_block, ON_BLOCK)
        if self.on_block == "skip":
            refuse_mapped(context, 'use on_block="skip"')

    def act_on(self, summary: Summary, context: Context) -> None:
        if summary["verdict"] != "block" or self.on_block == "continue":
            return
        if self.on_block == "fail":
            raise AirflowFailException(summary["text"])
        skip_later_tasks(self, context)
