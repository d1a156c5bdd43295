"""Public data sets with answers computed in R. They are kept beside the checkout, not in it."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

FOLDER = Path(os.environ.get("DRIFT_TEST_DATA") or Path(__file__).resolve().parents[3] / "shared" / "data")
NAMES = ("wine", "bike", "bank", "penguins")


def _path(name, file):
    if not FOLDER.is_dir():
        stop = pytest.fail if os.environ.get("DRIFT_TEST_DATA") else pytest.skip
        stop("The reference data is absent: set DRIFT_TEST_DATA to its folder.")
    return FOLDER / name / file


def replayed(table):
    return pd.read_parquet(_path("replays", f"{table}.parquet"))


def read(name, file):
    separator = ";" if name in ("wine", "bank") else ","
    return pd.read_csv(_path(name, file), sep=separator)


def answers(name):
    return json.loads(_path(name, "expected.json").read_text())


def train_and_test(name):
    tables = []
    for split in answers(name)["split"].values():
        table = read(name, split["file"])
        if split["where"] != "TRUE":
            condition = split["where"].replace(" = ", " == ").replace("row_number", "(index + 1)")
            table = table.query(condition)
        tables.append(table)
    return tables
