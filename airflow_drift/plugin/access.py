"""Who may see which runs, and who may accept them."""

import hmac
from functools import cached_property
from typing import Annotated, Literal

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.models import DagModel
from airflow.sdk import conf
from airflow.utils.session import create_session
from fastapi import Depends, HTTPException
from sqlalchemy import select

Method = Literal["GET", "PUT"]

_NO_DAG = "(no dag)"
"""No DAG can have this id, so only a right to all DAGs covers it."""


class Viewer:
    """The logged-in user of one request, who may read the task instances of at least one DAG."""

    def __init__(self, user: GetUserDep) -> None:
        self._user = user
        self.name: str = user.get_name()
        if not self._is_authorised("GET", None):
            raise HTTPException(403, "The Drift pages need the right to read a DAG and its task instances.")

    def may_read(self, dag_id: str | None) -> bool:
        """A run outside any DAG, or of a deleted one, has no owner to ask: it needs the right to all DAGs."""
        return self._may_on_dag("GET", dag_id) if dag_id in self._teams else self._may_read_all

    def may_edit(self, dag_id: str | None) -> bool:
        return self._may_on_dag("PUT", dag_id) if dag_id in self._teams else self._may_on_all("PUT")

    def form_token(self, history_id: int) -> str:
        """Proves that a request comes from this user's page of this run, which no other site can read."""
        subject = f"airflow-drift accept {history_id} {self._user.get_id()}"
        return hmac.new(str(conf.get("api", "secret_key")).encode(), subject.encode(), "sha256").hexdigest()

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
        return self._may_on_all("GET")

    def _may_on_all(self, method: Method) -> bool:
        each = (self._may_on_dag(method, dag_id) for dag_id in self._teams)
        return self._is_authorised(method, DagDetails(id=_NO_DAG)) and all(each)

    def _may_on_dag(self, method: Method, dag_id: str) -> bool:
        return self._is_authorised(method, DagDetails(id=dag_id, team_name=self._teams[dag_id]))

    def _is_authorised(self, method: Method, details: DagDetails | None) -> bool:
        """Reading a run takes the right to its task, and deciding on it the right to the DAG itself."""
        entity = DagAccessEntity.TASK_INSTANCE if method == "GET" else None
        return get_auth_manager().is_authorized_dag(
            method=method, access_entity=entity, details=details, user=self._user
        )


CurrentViewer = Annotated[Viewer, Depends()]
