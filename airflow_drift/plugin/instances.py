"""What Airflow's own database says has become of the tasks behind stored runs."""

from collections.abc import Sequence
from typing import NamedTuple

from airflow.models import TaskInstance
from airflow.models.hitl import HITLDetail
from airflow.utils.session import create_session
from airflow.utils.state import State
from sqlalchemy import select

from airflow_drift.history import RunSummary
from airflow_drift.links import instance_query


class Instance(NamedTuple):
    try_number: int
    state: str | None

    @property
    def version(self) -> str:
        """Changes whenever the task does, so that an open page can tell when it is out of date."""
        return f"{self.try_number} {self.state}"


def find_instance(dag_id: str, task_id: str, run_id: str, map_index: int) -> Instance | None:
    """None if Airflow has forgotten it."""
    query = select(TaskInstance.try_number, TaskInstance.state).filter_by(
        dag_id=dag_id, task_id=task_id, run_id=run_id, map_index=map_index
    )
    with create_session() as session:
        row = session.execute(query).first()
    return Instance(*row) if row else None


def awaiting_answer(runs: Sequence[RunSummary]) -> set[int]:
    """The ids of the runs that an open approval request is about. A request links to each of its reports."""
    query = (
        select(HITLDetail.body)
        .join(TaskInstance, TaskInstance.id == HITLDetail.ti_id)
        .where(
            HITLDetail.responded_at.is_(None),
            TaskInstance.state.in_([state for state in State.unfinished if state]),
            TaskInstance.dag_id.in_({run.task.dag_id for run in runs if run.task}),
        )
    )
    with create_session() as session:
        asked = "\n".join(filter(None, session.scalars(query)))
    return {
        run.history_id
        for run in runs
        if run.task and not run.is_superseded and f"?{instance_query(run.task)})" in asked
    }
