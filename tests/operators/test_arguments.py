"""What the operators do while a DAG file is read. tests/end_to_end runs them."""

import subprocess
import sys
from datetime import UTC, date, datetime

import pytest
from airflow.providers.smtp.notifications.smtp import SmtpNotifier
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

from airflow_drift import DriftError, Policy, Query, Table
from airflow_drift.core.options import as_time
from airflow_drift.operators import (
    DriftApprovalOperator,
    DriftBranchOperator,
    DriftCheckOperator,
    ModelCheckOperator,
    VerdictBranchOperator,
)
from airflow_drift.operators.upstream import checks_before
from airflow_drift.tasks.arguments import history_place


@pytest.fixture(autouse=True)
def dag(tmp_path):
    with DAG("dag", default_args={"conn_id": "db", "train": "a", "test": "b"}) as dag:
        dag.fileloc = str(tmp_path / "dag.py")
        yield dag


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"policy": {"tresholds": {}}}, "Did you mean 'thresholds'"),
        ({"policy": "absent.yaml"}, "Cannot read the policy file"),
        ({"on_block": "skipp"}, "Did you mean 'skip'"),
        ({"engine": "push-down"}, "Did you mean 'pushdown'"),
        ({"memory_limit": "lots"}, "memory_limit"),
        ({"test": {"name": "{{ ds }}", "were": "x"}}, "Did you mean 'where'"),
        ({"test": 7}, "A source is a table name"),
        ({"train": None}, "A source is a table name"),
        ({"data_time": "yesterday"}, "is not a time"),
    ],
)
def test_a_wrong_argument_is_an_import_error(arguments, message):
    with pytest.raises(DriftError, match=message):
        DriftCheckOperator(task_id="gate", **arguments)


def test_a_model_check_needs_a_score_or_a_prediction():
    with pytest.raises(DriftError, match="exactly one of"):
        ModelCheckOperator(task_id="gate", train=None, label="y")


def test_a_policy_file_is_beside_the_dag_file(tmp_path):
    (tmp_path / "policy.yaml").write_text("min_row: 5")
    with pytest.raises(DriftError, match="Did you mean 'min_rows'"):
        DriftCheckOperator(task_id="gate", policy="policy.yaml")


def test_a_policy_that_comes_later_is_not_checked_yet():
    source = EmptyOperator(task_id="source")
    policies = ["{{ params.file }}", {"min_rows": "{{ params.rows }}"}, source.output]
    gates = [DriftCheckOperator(task_id=f"gate{n}", policy=policy) for n, policy in enumerate(policies)]
    assert [gate.upstream_task_ids for gate in gates] == [set(), set(), {"source"}]


def test_tasks_do_not_share_a_rendered_source():
    shared = Table("t", where="day = :day", params={"day": "{{ ds }}"})
    gates = {day: DriftCheckOperator(task_id=day, test=shared) for day in ("monday", "tuesday")}
    for day, gate in gates.items():
        gate.render_template_fields({"ds": day})
    assert [gate.test["params"]["day"] for gate in gates.values()] == ["monday", "tuesday"]
    assert shared.params == {"day": "{{ ds }}"}


@pytest.mark.parametrize("source", ["today.sql", Query("today.sql"), {"sql": "today.sql"}])
def test_a_query_may_be_a_file(tmp_path, source):
    (tmp_path / "today.sql").write_text("SELECT '{{ ds }}'")
    gate = DriftCheckOperator(task_id="gate", test=source)
    gate.resolve_template_files()
    gate.render_template_fields({"ds": "monday"})
    assert gate.test["sql"] == "SELECT 'monday'"


def test_an_xcom_inside_a_source_is_a_dependency():
    train = Table("t", where="day = :day", params={"day": EmptyOperator(task_id="day").output})
    plain = DriftCheckOperator(task_id="plain", train=train)
    mapped = DriftCheckOperator.partial(task_id="mapped", train=train).expand(test=["b"])
    assert plain.upstream_task_ids == mapped.upstream_task_ids == {"day"}


def test_a_dag_serialises_alike_on_every_parse():
    from airflow.serialization.serialized_objects import DagSerialization

    def parse():
        with DAG("again", default_args={"conn_id": "db"}) as dag:
            DriftCheckOperator(task_id="gate", train=Table("a"), test=Query("b"), policy=Policy(target="y"))
            alerts = {
                "on_warn_callback": lambda _: None,
                "on_block_callback": [SmtpNotifier(to="a@example.com")],
            }
            ModelCheckOperator.partial(task_id="models", label="y", score="p", **alerts).expand(
                test=[Table("a")]
            )
        return dag, DagSerialization.to_json(dag)

    (_, first), (_, second) = parse(), parse()
    assert first == second
    assert DagSerialization.from_json(first).get_task("models").label == "models"


def test_a_verdict_branch_takes_in_every_check_that_nothing_has_acted_on():
    ways = {"if_pass": None, "if_block": None}
    early = DriftCheckOperator(task_id="early") >> DriftBranchOperator(task_id="branch", **ways)
    approval = early >> DriftApprovalOperator(task_id="approval")
    far = approval >> DriftCheckOperator(task_id="far") >> EmptyOperator(task_id="train")
    near = far >> ModelCheckOperator(task_id="near", label="y", score="p")
    assert checks_before(near >> VerdictBranchOperator(task_id="decide", **ways)) == ["far", "near"]
    assert checks_before(approval) == ["branch", "early"]


@pytest.mark.parametrize(
    "given", ["2024-03-01", date(2024, 3, 1), "2024-03-01 01:00:00+01:00", datetime(2024, 3, 1, tzinfo=UTC)]
)
def test_data_time_takes_any_usual_form(given):
    assert as_time(given) == datetime(2024, 3, 1, tzinfo=UTC)


def test_the_history_is_the_tasks_own_then_the_configured_then_the_sources(monkeypatch):
    assert history_place(None, None, "source") == ("source", None)
    with pytest.raises(DriftError, match="history_conn_id"):
        history_place(None, None, None)
    monkeypatch.setenv("AIRFLOW__DRIFT__HISTORY_CONN_ID", "configured")
    monkeypatch.setenv("AIRFLOW__DRIFT__HISTORY_SCHEMA", "monitoring")
    assert history_place(None, None, "source") == ("configured", "monitoring")
    assert history_place("own", "mine", "source") == ("own", "mine")
    assert history_place("own", "", "source") == ("own", None)


def test_airflow_lists_the_provider():
    from airflow.providers_manager import ProvidersManager

    assert "airflow-drift" in ProvidersManager().providers
    assert "airflow_drift.links.DriftReportLink" in ProvidersManager().extra_links_class_names


@pytest.mark.slow
def test_the_example_dags_parse_without_connections_or_the_numeric_stack(pytestconfig):
    script = """
import runpy, sys
from pathlib import Path
from airflow.sdk import DAG
from airflow.sdk.definitions._internal.contextmanager import DagContext

DagContext.current_autoregister_module_name = "__main__"
for file in Path().glob("*.py"):
    runpy.run_path(str(file))
heavy = {"numpy", "pandas", "scipy", "pyarrow", "sklearn"}
print(len(DagContext.autoregistered_dags), heavy & set(sys.modules))
"""
    folder = pytestconfig.rootpath / "dags"
    result = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)
    declared = sum(file.read_text().count("with DAG(") for file in folder.glob("*.py"))
    assert result.stdout.splitlines()[-1:] == [f"{declared} set()"], result.stderr
