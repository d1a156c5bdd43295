"""One peer's default drift check on two tables or Parquet files, run by that peer's own interpreter.

Prints the seconds spent reading as soon as they are known, so that they survive the time cap.
"""

import sys
import time

import pandas as pd
import sqlalchemy


def evidently(train, test, text):
    from evidently import Report
    from evidently.presets import DataDriftPreset

    Report([DataDriftPreset()], include_tests=True).run(current_data=test, reference_data=train)


def deepchecks(train, test, text):
    from deepchecks.tabular import Dataset
    from deepchecks.tabular.checks import FeatureDrift

    check = FeatureDrift().add_condition_drift_score_less_than()
    check.run(Dataset(train, cat_features=text), Dataset(test, cat_features=text)).passed_conditions()


def nannyml(train, test, text):
    from nannyml import UnivariateDriftCalculator

    UnivariateDriftCalculator(column_names=list(train), treat_as_categorical=text).fit(train).calculate(test)


if __name__ == "__main__":
    peer, url, *tables = sys.argv[1:]
    started = time.perf_counter()
    if url == "parquet":
        train, test = map(pd.read_parquet, tables)
    else:
        engine = sqlalchemy.create_engine(url)
        train, test = (pd.read_sql(f"SELECT * FROM {table}", engine) for table in tables)
    print(time.perf_counter() - started, flush=True)
    text = list(train.select_dtypes(exclude="number"))
    {"evidently": evidently, "deepchecks": deepchecks, "nannyml": nannyml}[peer](train, test, text)
