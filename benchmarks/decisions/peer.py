"""Runs in a peer's own environment: reads pairs of tables, and prints what the peer's full suite flags."""

import json
import re
import sys

import pandas as pd

WHOLE_TABLE = "the whole table"


def evidently(train, test, target):
    from evidently import Report
    from evidently.presets import DataDriftPreset, DataSummaryPreset

    report = Report([DataDriftPreset(), DataSummaryPreset()], include_tests=True)
    tests = report.run(test, train).dict()["tests"]
    failed = [each["metric_config"]["params"] for each in tests if each["status"] == "FAIL"]
    return [params.get("column", WHOLE_TABLE) for params in failed]


def deepchecks(train, test, target):
    from deepchecks.tabular import Dataset
    from deepchecks.tabular.suites import data_integrity, train_test_validation

    text = [name for name in train.select_dtypes(["object", "category", "bool"]) if name != target]
    sides = [Dataset(side, label=target, cat_features=text) for side in (train, test)]
    results = [
        train_test_validation().run(*sides, with_display=False),
        data_integrity().run(sides[1], with_display=False),
    ]
    flagged = []
    for check in (check for result in results for check in result.get_not_passed_checks(False)):
        told = " ".join(each.details for each in check.conditions_results if not each.is_pass(False))
        named = [name for name in train if re.search(rf"\b{re.escape(name)}\b", told)]
        flagged += named or [target if target and "Label" in check.get_header() else WHOLE_TABLE]
    return flagged


if __name__ == "__main__":
    check = {"evidently": evidently, "deepchecks": deepchecks}[sys.argv[1]]
    flagged = []
    for *paths, target in json.load(sys.stdin):
        try:
            flagged.append(sorted(set(check(*map(pd.read_parquet, paths), target))))
        except Exception as error:  # Raising is one of the outcomes that the table reports.
            print(repr(error), file=sys.stderr)
            flagged.append(None)
    print(json.dumps(flagged))
