"""Every finding of a model check."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from airflow_drift.checks.model import performance
from airflow_drift.checks.model.diagnosis import baseline_finding, champion_finding, fit_finding
from airflow_drift.checks.model.performance import Performance, by_segment, split_scores
from airflow_drift.checks.model.problem import outputs_of, positive_class
from airflow_drift.checks.recording import measured
from airflow_drift.checks.sizes import rows_finding, segment_sizes
from airflow_drift.core import formatting
from airflow_drift.core.findings import Finding
from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.core.options import ModelColumns
from airflow_drift.engines.contract import Engine, ProfileRequest
from airflow_drift.errors import UsageError
from airflow_drift.policy import Policy
from airflow_drift.profiles.tables import Side
from airflow_drift.stats import metrics, ranking
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.ordered import finite
from airflow_drift.stats.predictions import Group, Moments
from airflow_drift.stats.rates import Rate


class Evaluation:
    """One model's predictions on a test side and, if there is one, a train side."""

    def __init__(self, engine: Engine, columns: ModelColumns, policy: Policy) -> None:
        self._engine, self._columns, self._policy = engine, columns, policy
        self.profiles = engine.profile(ProfileRequest(policy.segments))
        self._outputs = outputs_of(columns, list(self.profiles.values()))
        self._classes, self._positive = self._find_classes()
        self._whole = {side: found[()] for side in self.profiles if (found := self._perform(side, []))}

    def findings(self) -> Iterator[Finding]:
        rows = {side: self._whole[side].rows if side in self._whole else 0 for side in self.profiles}
        yield rows_finding(rows.get("train"), rows["test"])
        columns = self._columns
        yield from map(
            self._missing, dict.fromkeys(filter(None, (columns.label, columns.output, columns.champion)))
        )
        yield from self._infinite_predictions()
        if "test" not in self._whole:
            return
        yield from _performance_findings(self._whole.get("train"), self._whole["test"], in_segment=False)
        if columns.champion:
            yield self._against_champion(columns.champion)
        for column in self._policy.segments:
            yield from self._segments(column)

    def details(self) -> dict[str, Any]:
        is_binary = self._positive is not None
        details: dict[str, Any] = {
            "problem": "regression"
            if self._outputs == "numbers"
            else "binary"
            if is_binary
            else "multiclass",
            "positive": self._positive,
            "cutoff": self._columns.cutoff if self._outputs == "scores" else None,
        }
        names = list(self._classes.values())
        if is_binary:
            negative = (shown for name, shown in self._classes.items() if name != self._positive)
            names = [next(negative, f"not {self._positive}"), self._positive or ""]
        for side, found in self._whole.items():
            if found.roc:
                details.setdefault("roc", {})[side] = found.roc
            if found.confusion is not None:
                details.setdefault("confusion", {})[side] = {
                    "classes": names,
                    "counts": found.confusion.tolist(),
                }
        return details

    def _find_classes(self) -> tuple[dict[str, str], str | None]:
        """Each class with the name that it may be shown by, and the positive one if there are two."""
        if self._outputs == "numbers":
            return {}, None
        by = [self._columns.label, *([self._columns.output] if self._outputs == "classes" else [])]
        counts = [self._engine.counts(side, by) for side in self.profiles]
        rows = performance.rows_by_class(counts)
        labels, called = (
            {group[index] for side in counts for group in side} - {None, ""} for index in (0, -1)
        )
        if min(len(labels), len(called)) > 1 and not labels & called:
            raise UsageError(
                f"{by[0]!r} and {by[-1]!r} have no class in common. Spell the classes alike in both."
            )
        is_text = any(side.columns[name].type == "text" for side in self.profiles.values() for name in by)
        shown = {
            name: f"(rare class {index})" if is_text and rows[name] < MIN_NAMED_ROWS else name
            for index, name in enumerate(sorted(rows), 1)
        }
        is_binary = self._outputs == "scores" or len(rows) <= 2 or self._columns.positive is not None
        return shown, positive_class(rows, self._columns.positive) if is_binary else None

    def _perform(self, side: Side, segment: list[str]) -> dict[Group, Performance]:
        engine, columns, depth = self._engine, self._columns, len(segment)
        if self._outputs == "numbers":
            errors = engine.errors(side, columns.label, columns.output, segment)
            return {group: performance.of_errors(found) for group, found in errors.items()}
        if self._outputs == "classes":
            counts = by_segment(self._engine.counts(side, [*segment, columns.label, columns.output]), depth)
            return {
                group: performance.of_classes(found, self._classes, self._positive)
                for group, found in counts.items()
            }
        scores = by_segment(
            engine.scores(side, columns.output, [*segment, columns.label], columns.cutoff), depth
        )
        return {
            group: performance.of_scores(split_scores(found, self._positive or ""))
            for group, found in scores.items()
        }

    def _missing(self, name: str) -> Finding:
        rates: dict[Side, Rate] = {}
        for side, profile in self.profiles.items():
            if (column := profile.columns.get(name)) and column.rows:
                holds_classes = self._outputs == "classes" or (
                    self._outputs == "scores" and name == self._columns.label
                )
                unusable = (
                    column.levels.counts.get("", 0) if holds_classes and column.levels else column.blank
                )
                if self._outputs == "numbers" and column.numbers:
                    unusable += column.numbers.bins.total - finite(column.numbers.bins).total
                rates[side] = Rate(column.missing + unusable, column.rows)
        if "test" not in rates:
            return Finding(measure="missing", feature=name, reason="no_rows", message="no rows")
        train, test = rates.get("train"), rates["test"]
        return measured(
            "missing",
            Estimate(test.share, test.interval),
            feature=name,
            n_train=train.total if train else None,
            n_test=test.total,
            train_value=train.share if train else None,
            test_value=test.share,
            message="left out as NULL or unusable: "
            + ", ".join(f"{r.hits:,} of {r.total:,} {side} rows" for side, r in rates.items()),
            advice="The metrics say nothing about those rows. Find out why they have no value."
            if test.hits
            else None,
        )

    def _infinite_predictions(self) -> Iterator[Finding]:
        """The errors are taken without them, though a single one makes the true error infinite."""
        numbers = self.profiles["test"].columns[self._columns.output].numbers
        if (
            self._outputs == "numbers"
            and numbers
            and (rows := numbers.bins.total - finite(numbers.bins).total)
        ):
            yield measured(
                "infinite",
                Estimate(rows / numbers.bins.total),
                feature=self._columns.output,
                at_least="block",
                message=f"infinite in {formatting.plural(rows, 'test row')}",
                advice="Look for an overflow or a division by zero in the model.",
            )

    def _against_champion(self, champion: str) -> Finding:
        engine, columns = self._engine, self._columns
        undefined = Estimate(None, reason="too_few_shared_rows")
        if self._outputs == "scores":
            models = [
                split_scores(
                    by_segment(engine.scores("test", own, [columns.label], columns.cutoff, other), 0)[()],
                    self._positive or "",
                )
                for own, other in ((columns.output, champion), (champion, columns.output))
            ]
            (a, b), (c, d) = models
            rows = sum(scores.bins.total for scores in (a, b) if scores)
            difference = ranking.auc_difference((a, b), (c, d)) if a and b and c and d else undefined
            is_sampled = sum(len(s.pairs) for s in (a, b) if s and s.pairs is not None) < rows
            note = ", the interval from a sample" if is_sampled else ""
            return champion_finding("roc_auc_vs_champion", "roc_auc", difference, rows, note)
        if self._outputs == "numbers":
            errors = engine.errors("test", columns.label, columns.output, [], champion).get(())
            what, rows, loss = (
                "squared error",
                errors.rows if errors else 0,
                errors and errors.squared_vs_champion,
            )
        else:
            what, (rows, loss) = "error rate", self._extra_mistakes(champion)
        return champion_finding(
            "loss_vs_champion", what, metrics.mean_estimate(loss, rows) if loss else undefined, rows
        )

    def _extra_mistakes(self, champion: str) -> tuple[int, Moments | None]:
        counts = by_segment(
            self._engine.counts("test", [self._columns.label, self._columns.output, champion]), 0
        )[()]
        rows, extra = sum(counts.values()), Counter[int]()
        for (actual, challenger, holder), count in counts.items():
            extra[(challenger != actual) - (holder != actual)] += count
        if not rows:
            return 0, None
        # Those would count as the champion's mistakes, and let any challenger win.
        if (
            unknown := sum(count for (_, _, holder), count in counts.items() if holder not in self._classes)
        ) > rows / 100:
            raise UsageError(
                f"The champion {champion!r} predicts something other than a class in {unknown:,} rows. "
                "It must hold classes, spelt as the label spells them."
            )
        mean = (extra[1] - extra[-1]) / rows
        return rows, Moments(mean, (extra[1] + extra[-1]) / rows - mean**2)

    def _segments(self, column: str) -> Iterator[Finding]:
        found = {side: self._perform(side, [column]) for side in self.profiles}
        rows = {side: {group[0]: part.rows for group, part in parts.items()} for side, parts in found.items()}
        for size in segment_sizes(column, rows.get("train"), rows["test"], self._policy.min_rows):
            # A model can be judged on a segment that it was not trained on.
            if (size.n_test or 0) >= self._policy.min_rows:
                group = (size.segment_value,)
                yield replace(size, reason=None, size=size.n_test, message=f"{size.n_test:,} rows in test")
                for finding in _performance_findings(
                    found.get("train", {}).get(group), found["test"][group], True
                ):
                    yield replace(finding, segment_column=column, segment_value=size.segment_value)
            else:
                yield size


def _performance_findings(
    train: Performance | None, test: Performance, in_segment: bool
) -> Iterator[Finding]:
    yield baseline_finding(test, in_segment)
    if train and not in_segment:
        yield fit_finding(train, test)
    groups = [(None, test.metrics, train.metrics if train else {})]
    for name, found, before in groups + [
        (n, m, train.by_class[n] if train else {}) for n, m in test.by_class.items()
    ]:
        for metric, estimate in found.items():
            on_train = before[metric].value if before else None
            stated = (
                f"undefined ({estimate.reason})"
                if estimate.value is None
                else formatting.number(estimate.value)
            )
            yield measured(
                metric,
                estimate,
                feature=name,
                size=estimate.value,
                n_train=train.rows if train else None,
                n_test=test.rows,
                train_value=on_train,
                test_value=estimate.value,
                message=f"{metric} is {stated} on test"
                + ("" if on_train is None else f", {formatting.number(on_train)} on train"),
            )
