"""Who may see which runs. All that the plugin takes from Airflow's core, as against its SDK, is here."""

from functools import cached_property
from typing import Annotated

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.models import DagModel, TaskInstance
from airflow.utils.session import create_session
from fastapi import Depends, HTTPException
from sqlalchemy import select

from airflow_drift.core.findings import TaskAttempt

_NO_DAG = "(no dag)"
"""No DAG can have this id, so only a right to all DAGs covers it."""


class Viewer:
    """The logged-in user of one request, who may read the task instances of at least one DAG."""

    def __init__(self, user: GetUserDep) -> None:
        self._user = user
        if not self._is_authorised(None):
            raise HTTPException(403, "The Drift pages need the right to read a DAG and its task instances.")

    def may_read(self, dag_id: str | None) -> bool:
        """A run outside any DAG, or of a deleted one, has no owner to ask: it needs the right to all DAGs."""
        return self._may_read_dag(dag_id) if dag_id in self._teams else self._may_read_all

    def require(self, dag_id: str) -> None:
        # To Airflow's own guard, "~" means any DAG. Here it is one more id that no DAG has.
        if not self.may_read(dag_id):
            raise HTTPException(403, "You have no right to read that DAG and its task instances.")

    @cached_property
    def _teams(self) -> dict[str, str | None]:
        """Every DAG that Airflow knows, with the team that owns it."""
        with create_session() as session:
            dag_ids = list(session.scalars(select(DagModel.dag_id)))
            teams = DagModel.get_dag_id_to_team_name_mapping(dag_ids, session=session)
        return {dag_id: teams.get(dag_id) for dag_id in dag_ids}

    @cached_property
    def _may_read_all(self) -> bool:
        return self._is_authorised(DagDetails(id=_NO_DAG)) and all(map(self._may_read_dag, self._teams))

    def _may_read_dag(self, dag_id: str) -> bool:
        return self._is_authorised(DagDetails(id=dag_id, team_name=self._teams[dag_id]))

    def _is_authorised(self, details: DagDetails | None) -> bool:
        return get_auth_manager().is_authorized_dag(
            method="GET", access_entity=DagAccessEntity.TASK_INSTANCE, details=details, user=self._user
        )


CurrentViewer = Annotated[Viewer, Depends()]


def current_try_number(task: TaskAttempt) -> int | None:
    """The attempt that Airflow has this task instance at, unless it has forgotten it."""
    instance = select(TaskInstance.try_number).filter_by(
        dag_id=task.dag_id, task_id=task.task_id, run_id=task.run_id, map_index=task.map_index
    )
    with create_session() as session:
        return session.scalar(instance)
