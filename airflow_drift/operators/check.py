"""What every check does in a task: measure, store, log, publish. Subclasses say what follows."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack, closing
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from airflow.sdk import Context

from airflow_drift.catalogue.policy import PolicyLike, load_policy
from airflow_drift.core.findings import CheckKind, Run
from airflow_drift.core.monitor import Monitor
from airflow_drift.core.options import DEFAULT_MEMORY_LIMIT, as_time, parse_memory_limit, require_engine
from airflow_drift.core.specs import File, SourceLike, Table, as_source
from airflow_drift.errors import UsageError
from airflow_drift.hooks.connections import database_for
from airflow_drift.links import DriftReportLink
from airflow_drift.operators import summary as summaries
from airflow_drift.operators.metrics import send_metrics
from airflow_drift.operators.stopping import warn_of_tasks_that_a_failure_lets_run
from airflow_drift.operators.summary import Callbacks, Summary
from airflow_drift.policy import Policy
from airflow_drift.tasks import arguments
from airflow_drift.tasks.running import retrying_only_outages, run_cancellably
from airflow_drift.tasks.templating import HoldingTemplateErrors

if TYPE_CHECKING:
    from airflow_drift.operators.attempt import Attempt


class CheckOperator(HoldingTemplateErrors):
    """The arguments that all checks share; docs/reference/operators.md describes them."""

    kind: ClassVar[CheckKind] = "drift"
    template_fields: Sequence[str] = (
        "history_conn_id",
        "history_schema",
        "conn_id",
        "test_conn_id",
        "name",
        "data_time",
        "test",
        "train",
        "policy",
        "engine",
        "memory_limit",
    )
    template_ext: Sequence[str] = (".sql",)
    operator_extra_links = (DriftReportLink(),)
    ui_color = "#dcecf7"

    _monitor: Monitor | None = None
    _result: Run | None = None

    def __init__(
        self,
        *,
        conn_id: str | None = None,
        train: SourceLike | None,
        test: SourceLike,
        test_conn_id: str | None = None,
        policy: PolicyLike = None,
        name: str | None = None,
        data_time: date | str | None = None,
        history_conn_id: str | None = None,
        history_schema: str | None = None,
        engine: str = "auto",
        memory_limit: str | int = DEFAULT_MEMORY_LIMIT,
        on_warn_callback: Callbacks = None,
        on_block_callback: Callbacks = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.conn_id = conn_id
        self.train = arguments.plain_source(train)
        self.test = arguments.plain_source(test)
        self.test_conn_id = test_conn_id
        self.policy = policy
        self.name = name
        self.data_time = data_time
        self.history_conn_id = history_conn_id
        self.history_schema = history_schema
        self.engine = engine
        self.memory_limit = memory_limit
        self.on_warn_callback = on_warn_callback
        self.on_block_callback = on_block_callback
        if arguments.is_parsing():
            self._check_arguments()

    @classmethod
    def partial(cls, **kwargs: Any) -> Any:
        """Mapping sets dependencies without calling `__init__`, so it needs the plain sources too."""
        sources = {side: arguments.plain_source(kwargs[side]) for side in ("train", "test") if side in kwargs}
        return super().partial(**kwargs | sources)

    def measure(self, **options: Any) -> Run:
        """Run the check, on a worker thread."""
        from airflow_drift.api import compare

        return compare(self.train, self.test, **options)

    def check_sources(self) -> None:
        """Refuse, while the DAG file is read, a source that cannot be right."""
        for source in [self.test] if self.kind == "model" and self.train is None else [self.train, self.test]:
            # A dict's keys are known even if its values are not.
            if isinstance(source, dict) or not arguments.is_deferred(source):
                as_source(source)

    def find_sources(self, context: Context) -> None:
        """Set `train` and `test`, if they are known only once the task runs."""

    def name_of_mapped(self) -> str:
        """What tells this instance of a mapped check from the others, if it was given no `name`."""
        if not isinstance(test := as_source(self.test), Table | File):
            raise UsageError(
                "A mapped check is named after its test table, and a query has none. Pass `name`."
            )
        return test.shown_name

    def check_wiring(self, context: Context) -> None:
        """Refuse, before any data is read, a place in the DAG where a block would not hold."""

    @abstractmethod
    def act_on(self, summary: Summary, context: Context) -> None:
        """Fail, skip or branch. Each of those raises, so this comes last."""

    def execute(self, context: Context) -> Summary:
        from airflow_drift.operators.attempt import Attempt
        from airflow_drift.report.text import render_text

        with retrying_only_outages(), closing(Attempt(self, context)) as attempt:
            try:
                run = self._run(attempt, context)
            except BaseException as error:
                self._publish(attempt, attempt.fail(error), context)
                raise
        self.log.info("%s", render_text(run))
        summary = self._publish(attempt, run, context)
        summaries.announce(self, context, summary)
        summaries.alert(context, on_warn=self.on_warn_callback, on_block=self.on_block_callback)
        self.act_on(summary, context)
        return summary

    def on_kill(self) -> None:
        if self._monitor:
            self._monitor.cancel()

    def get_openlineage_facets_on_start(self) -> Any:
        """OpenLineage asks this again when the task ends, and by then there are findings."""
        from airflow_drift.operators.lineage import lineage_of

        if self._template_error:
            return None
        return lineage_of(
            (self.conn_id, self.train), (self.test_conn_id or self.conn_id, self.test), self._result
        )

    def _publish(self, attempt: "Attempt", run: Run, context: Context) -> Summary:
        self._result = run
        send_metrics(run, attempt.task)
        summaries.publish(self, context, summary := attempt.summarise(run))
        return summary

    def _check_arguments(self) -> None:
        """Check all that needs neither data nor a running task."""
        self.check_sources()
        if self.data_time and not arguments.is_deferred(self.data_time):
            as_time(self.data_time)
        if not arguments.is_deferred(self.engine):
            require_engine(self.engine)
        if not arguments.is_deferred(self.memory_limit):
            parse_memory_limit(self.memory_limit)
        awaits_dag = isinstance(self.policy, str | Path) and self.get_dag() is None
        if not awaits_dag and not arguments.is_deferred(self.policy):
            self._load_policy()

    def _load_policy(self) -> Policy:
        dag = self.get_dag()
        return load_policy(self.policy, relative_to=Path(dag.folder) if dag else None)

    def _run(self, attempt: "Attempt", context: Context) -> Run:
        from airflow_drift.report.progress import LogProgress

        self._monitor = monitor = LogProgress(lambda line: self.log.info("%s", line))
        if attempt.is_mapped and not self.name:
            attempt.name += f".{self.name_of_mapped()}"
        if self.data_time and not arguments.is_deferred(self.data_time):
            attempt.data_time = as_time(self.data_time)
        self.raise_template_error()
        run_cancellably(attempt.recording.start, monitor)
        self.check_wiring(context)
        warn_of_tasks_that_a_failure_lets_run(self)
        self.find_sources(context)
        with ExitStack() as opened:
            db = opened.enter_context(database_for(self.conn_id)) if self.conn_id else None
            test_db = None
            if self.test_conn_id and self.test_conn_id != self.conn_id:
                test_db = opened.enter_context(database_for(self.test_conn_id))
            options = {
                "policy": self._load_policy(),
                "db": db,
                "test_db": test_db,
                "engine": self.engine,
                "memory_limit": self.memory_limit,
                "name": attempt.name,
                "history": attempt.history,
                "data_time": attempt.data_time,
                "task": attempt.task,
                "monitor": monitor,
            }
            run = run_cancellably(lambda: self.measure(**options), monitor)
        attempt.refuse_shared_name()
        return run
