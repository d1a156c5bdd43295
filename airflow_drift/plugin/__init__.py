"""The Drift pages in Airflow's UI. Every Airflow process imports this module, so it only declares them."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING
from urllib.parse import quote

from airflow.sdk.plugins_manager import AirflowPlugin

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send


class LazyApp:
    """Loads the routes, and FastAPI and NumPy with them, on the first request."""

    _app: "ASGIApp | None" = None

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        if self._app is None:
            # Off the event loop, which also answers the heartbeats of running tasks.
            self._app = (await asyncio.to_thread(import_module, f"{__name__}.routes")).app
        await self._app(scope, receive, send)


# Two bell curves, in a blue that shows on a light, a dark and a selected button.
_ICON = "data:image/svg+xml," + quote(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="none" stroke="#6b93d1" '
    'stroke-width="2.2" stroke-linecap="round"><path d="M1 20C6 20 5 4 9 4s3 16 8 16" opacity=".6"/>'
    '<path d="M7 20c5 0 4-16 8-16s3 16 8 16"/></svg>'
)

# The UI resolves these paths against its own base, so they hold under any `[api] base_url`.
_TABS = {
    "dag": "drift/?dag_id={DAG_ID}",
    "task": "drift/?dag_id={DAG_ID}&task_id={TASK_ID}",
    "task_instance": "drift/task?dag_id={DAG_ID}&task_id={TASK_ID}&run_id={RUN_ID}&map_index={MAP_INDEX}",
}


class DriftPlugin(AirflowPlugin):
    name = "drift"
    fastapi_apps = [{"name": "Drift", "app": LazyApp(), "url_prefix": "/drift"}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {
            "name": "Drift",
            "href": "drift/",
            "destination": "nav",
            "url_route": "drift",
            "nav_top_level": True,
            "icon": _ICON,
        },
        *(
            {"name": "Drift", "href": href, "destination": place, "url_route": f"drift_{place}"}
            for place, href in _TABS.items()
        ),
    ]
