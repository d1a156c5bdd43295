"""Waiting for a check's verdict."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Literal

from airflow.sdk import Context

from airflow_drift.sensors.polling import PollingSensor
from airflow_drift.tasks.arguments import history_place, require_age, require_choice
from airflow_drift.tasks.running import time_of_run
from airflow_drift.triggers import DriftTrigger


class DriftSensor(PollingSensor):
    """Wait until the newest run of a check is fresh, and is a pass or a block as `wait_for` says.

    A run is fresh if it was made within `max_age`, on data at most that much older than this DAG run.
    """

    template_fields: Sequence[str] = ("check_name", "conn_id", "history_conn_id", "history_schema")

    def __init__(
        self,
        *,
        check_name: str,
        max_age: timedelta,
        wait_for: Literal["pass", "block"] = "pass",
        conn_id: str | None = None,
        history_conn_id: str | None = None,
        history_schema: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require_age(max_age)
        require_choice("wait_for", wait_for, ("pass", "block"))
        self.check_name = check_name
        self.max_age = max_age
        self.wait_for = wait_for
        self.conn_id = conn_id
        self.history_conn_id = history_conn_id
        self.history_schema = history_schema

    def condition(self, context: Context) -> DriftTrigger:
        conn_id, schema = history_place(self.history_conn_id, self.history_schema, self.conn_id)
        return DriftTrigger(
            conn_id=conn_id,
            schema=schema,
            poke_interval=self.poke_interval,
            check_name=str(self.check_name),
            wait_for=self.wait_for,
            max_age=self.max_age,
            data_time=time_of_run(context),
        )
