"""Templates that fail when the task runs, and not before."""

from typing import Any

import jinja2
from airflow.sdk import BaseOperator

from airflow_drift.core.secrecy import redact_sql
from airflow_drift.errors import UsageError


class HoldingTemplateErrors(BaseOperator):
    """Left to Airflow, a failed template is logged with its secrets, and no check could store the failure."""

    _template_error: Exception | None = None

    def render_template(self, content: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().render_template(content, *args, **kwargs)
        except Exception as error:
            self._template_error = self._template_error or _explained(error)
            return content

    def raise_template_error(self) -> None:
        if self._template_error:
            raise self._template_error


def _explained(error: Exception) -> Exception:
    if not isinstance(error, jinja2.TemplateError):
        return error
    # A syntax error quotes the text around it, where the others only name a variable or a file.
    is_syntax = isinstance(error, jinja2.TemplateSyntaxError)
    detail = redact_sql(error.message or "").shown if is_syntax else str(error)
    return UsageError(
        f"A template could not be rendered ({type(error).__name__}: {detail}). A .sql file is looked "
        "for beside the DAG file. A run without a logical date has no `ds`: use `dag_run.run_after`."
    )
