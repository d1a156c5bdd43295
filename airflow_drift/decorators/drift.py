"""A gate whose sources come from a function."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from airflow.sdk import Context
from airflow.sdk.bases.decorator import (
    DecoratedOperator,
    TaskDecorator,
    determine_kwargs,
    task_decorator_factory,
)

from airflow_drift.errors import UsageError
from airflow_drift.operators import DriftCheckOperator
from airflow_drift.tasks.arguments import plain_source

SIDES = ("train", "test")


class DecoratedDriftCheckOperator(DecoratedOperator, DriftCheckOperator):
    custom_operator_name = "@task.drift_check"
    template_fields: Sequence[str] = (*DriftCheckOperator.template_fields, *DecoratedOperator.template_fields)

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Any = None,
        op_kwargs: Any = None,
        **kwargs: Any,
    ) -> None:
        if given := [side for side in SIDES if side in kwargs]:
            raise UsageError(
                f"@task.drift_check takes no `{given[0]}`. Return (train, test) from its function."
            )
        # The task's value is the summary, even if the function is annotated as returning a dict.
        kwargs |= {"train": None, "test": None, "multiple_outputs": False}
        super().__init__(python_callable=python_callable, op_args=op_args, op_kwargs=op_kwargs, **kwargs)

    def check_sources(self) -> None:
        """There are none until the task runs."""

    def find_sources(self, context: Context) -> None:
        wanted = determine_kwargs(self.python_callable, self.op_args, {**context, **self.op_kwargs})
        sources = self.python_callable(*self.op_args, **wanted)
        if isinstance(sources, Mapping) and set(sources) == set(SIDES):
            sources = [sources[side] for side in SIDES]
        if not isinstance(sources, tuple | list) or len(sources) != len(SIDES):
            raise UsageError(
                f"{self.python_callable.__name__} returned a {type(sources).__name__}. "
                'Return two sources: (train, test), or {"train": ..., "test": ...}.'
            )
        self.train, self.test = (self._read_if_a_file(source, context) for source in sources)
        self.raise_template_error()

    def name_of_mapped(self) -> str:
        # Named after the table that the function returns, a run could not be stored if the function failed.
        raise UsageError(
            'A mapped @task.drift_check needs a name for each run, such as name="{{ task.op_kwargs.table }}".'
        )

    def _read_if_a_file(self, source: Any, context: Context) -> Any:
        """Nothing else is rendered: a value that the function put into a source is not a template."""
        if isinstance(source, str) and source.endswith(".sql"):
            return self.render_template(plain_source(source), context)
        return source


def drift_check(python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> TaskDecorator:
    """Make a gate of a function that returns ``(train, test)``. The arguments are `DriftCheckOperator`'s."""
    return task_decorator_factory(
        python_callable, decorated_operator_class=DecoratedDriftCheckOperator, **kwargs
    )
