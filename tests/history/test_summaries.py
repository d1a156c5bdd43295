"""drift_stats and drift_bins say what pandas says."""

import numpy as np
import pytest

from airflow_drift import compare
from tests.support.findings import choice, normal, sides
from tests.support.history import sql

LEVELS = ["free", "Free", "nul\0", 'größe "😀"']


def test_each_side_and_segment_has_its_figures_and_bins(history_url):
    train, test = sides(4000, salary=normal(52_000, 9000), plan=choice(LEVELS), shop=choice(["a", "b"]))
    test.loc[:99, "salary"], test.loc[:2, "plan"] = np.nan, "rare"
    compare(train, test, history=history_url, policy={"segments": "shop"})

    def select(columns, view, feature, place="segment_column IS NULL"):
        return sql(
            history_url,
            f"SELECT {columns} FROM {view} WHERE side = 'test' AND feature = '{feature}' AND {place}",
        )

    for values, place in (
        (test.salary, "segment_column IS NULL"),
        (test.salary[test.shop == "a"], "segment_value = 'a'"),
    ):
        ((rows, missing, *figures),) = select(
            "row_count, missing, mean, sd, p05, median, p95", "drift_stats", "salary", place
        )
        assert (rows, missing) == (len(values), values.isna().sum())
        assert figures == pytest.approx(
            [values.mean(), values.std(), *values.quantile([0.05, 0.5, 0.95])], rel=0.01
        )

        bins = select("low, high, row_count", "drift_bins", "salary", place)
        assert (len(bins), sum(count for *_, count in bins)) == (20, values.count())
        assert all(abs(values.between(low, high).sum() - count) <= 10 for low, high, count in bins)

    counts = {
        name.replace("\0", "␛0000"): count for name, count in test.plan.value_counts().items() if count >= 10
    }
    assert dict(select("level, row_count", "drift_bins", "plan")) == counts | {None: 3}
    assert select("mean, median", "drift_stats", "plan") == [(None, None)]
