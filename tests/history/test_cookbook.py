"""Every query in docs/how-to/sql.md gives the right answer on every database."""

import re
from datetime import datetime
from pathlib import Path

from airflow_drift.core.findings import Finding
from tests.support.history import attempt, day, make_run, sql

COOKBOOK = (Path(__file__).parents[2] / "docs/how-to/sql.md").read_text()
QUERIES = dict(re.findall(r"^## ([^\n]+)\n.*?```sql\n(.*?)```", COOKBOOK, re.DOTALL | re.MULTILINE))

ANSWERS = {
    "Which checks are holding things up?": [("churn", "block", "01-05"), ("fraud", "error", "01-02")],
    "Why is this check blocked?": [
        ("age", "NZ", "ks", 0.4, 0.2, "moved"),
        ("price", None, "ks", 0.3, 0.2, "moved"),
    ],
    "Since when?": [("price", "block", 4, "01-02"), ("age", "warn", 1, "01-05")],
    "How far has each feature moved?": [
        ("01-01", "price", 0.02, "pass"),
        ("01-02", "price", 0.1, "warn"),
        ("01-03", "price", 0.25, "block"),
        ("01-04", "price", 0.22, "block"),
        ("01-05", "price", 0.3, "block"),
    ],
    "What did a feature look like?": [(f"01-0{on}", 1, 2, 3, 0) for on in range(1, 6)],
    "How were its values spread?": [("test", value, value, None, 1) for value in (1, 2, 3)],
    "Who let a blocked run through?": [("stock", "monday", "ann", "01-02")],
    "Is the model getting worse?": [("01-01", 0.9, 0.85, 0.8, 0.9), ("01-02", 0.9, 0.75, 0.7, 0.8)],
}


def ks(feature, value, **other):
    status = "block" if value >= 0.2 else "warn" if value >= 0.08 else "pass"
    limits = {"gated_value": value, "direction": "above", "warn_at": 0.08, "block_at": 0.2}
    return Finding(
        feature=feature, measure="ks", value=value, status=status, message="moved", **limits, **other
    )


def fill(history):
    history.save(make_run(on=1, name="churn", findings=(ks("age", 0.9),), task=attempt("day 1")))  # retried
    days = {
        1: (0.02, 0.01, 0.01, 0.01),
        2: (0.1, 0.03, 0.01, 0.01),
        4: (0.22, 0.01, 0.1, 0.09),
        5: (0.3, 0.18, 0.4, 0.02),
        3: (0.25, 0.02, 0.01, 0.01),  # backfilled
    }
    for on, (price, age, age_in_segment, nulls) in days.items():
        findings = (
            ks("price", price),
            ks("age", age),
            ks("age", age_in_segment, segment_column="country", segment_value="NZ"),
            Finding(feature="age", measure="missing", train_value=0.01, test_value=nulls, status="pass"),
        )
        history.save(make_run(on=on, name="churn", findings=findings, task=attempt(f"day {on}", 2)))
    for on, auc in {1: 0.85, 2: 0.75}.items():
        finding = Finding(
            measure="roc_auc", value=auc, train_value=0.9, ci_low=auc - 0.05, ci_high=auc + 0.05
        )
        history.save(make_run(on=on, name="churn_model", findings=(finding,)))
    history.save(make_run("pass", on=1, name="fraud"))
    history.save(make_run("error", on=2, name="fraud"))
    approved = history.save(make_run("block", name="stock", task=attempt("monday")))
    history.record_override(approved, approved=True, by="ann", at=day(2))
    history.accept(history.save(make_run("block", name="spain")), "we opened there", by="ann")


def brief(value):
    """A time as its month and day, and a float without its last bits."""
    if isinstance(value, datetime) or str(value).startswith("2024-"):
        return str(value)[5:10]
    return round(value, 9) if isinstance(value, float) else value


def test_every_recipe_gives_its_answer(history, history_url):
    fill(history)
    assert len(QUERIES) == COOKBOOK.count("```sql")
    answers = {
        title: [tuple(map(brief, row)) for row in sql(history_url, query)] for title, query in QUERIES.items()
    }
    assert answers == ANSWERS
