"""The challenger against the model in use, on the rows that both predict."""

from collections import Counter
from collections.abc import Iterator

from airflow_drift.core import formatting
from airflow_drift.core.findings import Finding, Status
from airflow_drift.core.registry import Measure, predictions_measure
from airflow_drift.errors import UsageError
from airflow_drift.gate.limits import Limit
from airflow_drift.measures.model.evaluation import Evaluation
from airflow_drift.measures.model.performance import by_segment, split_scores
from airflow_drift.measures.recording import measured
from airflow_drift.policy import Policy
from airflow_drift.profiles.requests import CountsOf, ErrorsOf, ScoresOf
from airflow_drift.stats import metrics, ranking
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.predictions import Moments


def _limits(measure: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
    """It blocks when even the challenger's end of the interval is worse than the margin allows."""
    if isinstance(margin := policy.model.champion_margin, str):
        return
    if finding.value is None or finding.ci_low is None or finding.ci_high is None:
        yield Limit("block", "default", None, None, "block")
        return
    sign, kindest = (1, finding.ci_low) if measure.direction == "above" else (-1, finding.ci_high)
    outcome: Status = "pass"
    if sign * kindest > 0 and sign * finding.value > margin:
        outcome = "block" if sign * kindest > margin else "inconclusive"
    yield Limit(
        "block", "policy" if margin else "default", sign * margin, kindest, outcome, measure.direction
    )


_UNDEFINED = Estimate(None, reason="too_few_shared_rows")


@predictions_measure(direction="below", limits=_limits, rank=60)
def roc_auc_vs_champion(model: Evaluation) -> Finding | None:
    """The challenger's AUC minus the champion's, by the paired DeLong method."""
    columns = model.columns
    if not (columns.champion and model.outputs == "scores" and "test" in model.whole):
        return None
    (a, b), (c, d) = (
        split_scores(
            by_segment(model.summary(ScoresOf("test", own, [columns.label], columns.cutoff, other)), 0)[()],
            model.positive or "",
        )
        for own, other in ((columns.output, columns.champion), (columns.champion, columns.output))
    )
    rows = sum(scores.bins.total for scores in (a, b) if scores)
    difference = ranking.auc_difference((a, b), (c, d)) if a and b and c and d else _UNDEFINED
    is_sampled = sum(len(s.pairs) for s in (a, b) if s and s.pairs is not None) < rows
    note = ", the interval from a sample" if is_sampled else ""
    return _against_champion(roc_auc_vs_champion, "roc_auc", difference, rows, note)


@predictions_measure(limits=_limits, rank=60)
def loss_vs_champion(model: Evaluation) -> Finding | None:
    """The challenger's error rate or squared error minus the champion's, row by row."""
    columns = model.columns
    if not (columns.champion and model.outputs != "scores" and "test" in model.whole):
        return None
    if model.outputs == "numbers":
        errors = model.summary(ErrorsOf("test", columns.label, columns.output, [], columns.champion)).get(())
        what, rows, loss = (
            "squared error",
            errors.rows if errors else 0,
            errors and errors.squared_vs_champion,
        )
    else:
        what, (rows, loss) = "error rate", _extra_mistakes(model, columns.champion)
    return _against_champion(
        loss_vs_champion, what, metrics.mean_estimate(loss, rows) if loss else _UNDEFINED, rows
    )


def _extra_mistakes(model: Evaluation, champion: str) -> tuple[int, Moments | None]:
    counts = by_segment(
        model.summary(CountsOf("test", [model.columns.label, model.columns.output, champion])), 0
    )[()]
    rows, extra = sum(counts.values()), Counter[int]()
    for (actual, challenger, holder), count in counts.items():
        extra[(challenger != actual) - (holder != actual)] += count
    if not rows:
        return 0, None
    # Those would count as the champion's mistakes, and let any challenger win.
    if (
        unknown := sum(count for (_, _, holder), count in counts.items() if holder not in model.classes)
    ) > rows / 100:
        raise UsageError(
            f"The champion {champion!r} predicts something other than a class in {unknown:,} rows. "
            "It must hold classes, spelt as the label spells them."
        )
    mean = (extra[1] - extra[-1]) / rows
    return rows, Moments(mean, (extra[1] + extra[-1]) / rows - mean**2)


def _against_champion(
    measure: Measure, what: str, difference: Estimate, rows: int, note: str = ""
) -> Finding:
    """`difference` is challenger minus champion."""
    if difference.value is None or difference.interval is None:
        message = f"cannot be compared with the champion on {formatting.plural(rows, 'shared row')}"
        advice = "Have both models predict the same labelled rows."
        return measured(
            measure.name, difference, n_test=rows, at_least="block", message=message, advice=advice
        )
    low, high = difference.interval
    return measured(
        measure.name,
        difference,
        n_test=rows,
        test_value=difference.value,
        message=f"{what}, challenger minus champion: {difference.value:+.3g} ({low:+.3g} to {high:+.3g}) "
        f"on {rows:,} rows{note}",
        advice="The challenger is worse: keep the champion."
        if (low > 0 if measure.direction == "above" else high < 0)
        else None,
    )
