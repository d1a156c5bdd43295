"""Lists what the installed package offers, as names under headings."""

import json
from importlib import import_module
from inspect import signature

import pandas as pd
import sqlalchemy as sa
from typer.main import get_command
from typer.testing import CliRunner

import airflow_drift
from airflow_drift.cli import app
from airflow_drift.history import History
from tests.released.v0_6_0.history import check, orders

MODULES = ("", ".errors", ".history", ".operators", ".sensors")


def names():
    return {
        f"airflow_drift{name}": getattr(module, "__all__", None) or dir(module)
        for name in MODULES
        for module in [import_module(f"airflow_drift{name}")]
    }


def arguments():
    from airflow_drift import operators, sensors

    functions = "Baseline File Query Table accept compare evaluate measure metric replay"
    found = {name: list(signature(getattr(airflow_drift, name)).parameters) for name in functions.split()}
    found["History"] = list(signature(History).parameters)
    for module in (operators, sensors):
        for name in module.__all__:
            ours = (
                base for base in getattr(module, name).__mro__ if base.__module__.startswith("airflow_drift")
            )
            taken = (each for base in ours if "__init__" in vars(base) for each in _named(base.__init__))
            found[name] = sorted(set(taken) - {"self"})
    return found


def _named(function):
    return [name for name, each in signature(function).parameters.items() if each.kind != each.VAR_KEYWORD]


def options(command=None, path="airflow-drift"):
    command = command or get_command(app)
    spellings = (spelling for each in command.params for spelling in (*each.opts, *each.secondary_opts))
    found = {path: [spelling for spelling in spellings if spelling.startswith("-")]}
    for name, each in getattr(command, "commands", {}).items():
        found |= options(each, f"{path} {name}")
    return found


def views(url):
    inspector = sa.inspect(sa.create_engine(url, poolclass=sa.NullPool))
    return {
        view: [each["name"] for each in inspector.get_columns(view)] for view in inspector.get_view_names()
    }


def printed(*words):
    return json.loads(CliRunner().invoke(app, [*map(str, words), "--json"]).stdout)


def json_keys(folder):
    table, policy, url = folder / "orders.parquet", folder / "policy.yaml", f"sqlite:///{folder}/keys.db"
    pd.concat(map(orders, range(4))).to_parquet(table)
    policy.write_text("min_rows: 50")
    check(url, "orders", 0)
    report = printed("check", "--train", table, "--test", table)
    return {
        "check": list(report),
        "a finding": list(report["findings"][0]),
        "an error": list(printed("check", "--train", table, "--test", folder / "none.parquet")),
        "a run of replay": list(
            printed("replay", "--table", table, "--period", "week", "--window", 2)["runs"][0]
        ),
        "a run of backtest": list(printed("backtest", "--policy", policy, "--history", url)["runs"][0]),
    }
