"""Runs in a peer's own environment: reads (train, test) pairs of CSV paths, and prints what it flags."""

import json
import sys

import pandas as pd


def evidently(train, test):
    from evidently import Report
    from evidently.presets import DataDriftPreset

    tests = Report([DataDriftPreset()], include_tests=True).run(test, train).dict()["tests"]
    failed = [each["metric_config"]["params"] for each in tests if each["status"] == "FAIL"]
    return [params.get("column", "the whole table") for params in failed]


def deepchecks(train, test):
    from deepchecks.tabular import Dataset
    from deepchecks.tabular.checks import FeatureDrift

    text = list(train.select_dtypes(exclude="number"))
    scores = FeatureDrift().run(
        *(Dataset(side, cat_features=text) for side in (train, test)), with_display=False
    )
    # The limit of its default condition, `add_condition_drift_score_less_than`.
    return [name for name, found in scores.value.items() if (found["Drift score"] or 0) >= 0.2]


if __name__ == "__main__":
    check = {"evidently": evidently, "deepchecks": deepchecks}[sys.argv[1]]
    flagged = []
    for paths in json.load(sys.stdin):
        try:
            flagged.append(check(*map(pd.read_csv, paths)))
        except Exception as error:  # Raising is one of the outcomes that the table reports.
            print(repr(error), file=sys.stderr)
            flagged.append(None)
    print(json.dumps(flagged))
