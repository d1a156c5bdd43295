"""Columns whose values no longer belong to their rows."""

from collections.abc import Iterator

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Display, table_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.joint.sampled import fields_of, joint_of, note_on, sizes_of, without_train_rows
from airflow_drift.measures.joint.swaps import SWAP_ADVICE, may_be_swapped
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import TablePair
from airflow_drift.stats.joint.links import runs_in_stretches
from airflow_drift.stats.joint.loose import attachments

_WARN = 0.4
_BLOCKING_DROP = 0.5
"""As for the correlation of a pair."""


@table_measure(
    warn=_WARN,
    block=0.75,
    limited_in="features",
    kinds=["numeric", "categorical"],
    role="joint",
    rank=30,
    display=Display(limit_text="share lost {size}"),
)
def loose_column(tables: TablePair) -> Iterator[Finding]:
    """The share that a column has lost of its correlation with what the others predict for it."""
    if tables.compared and not tables.has_train_rows:
        yield without_train_rows("loose_column", "columns are not checked against one another")
    if not (joint := tables.shared(joint_of)):
        return
    names, rows = joint.names, joint.thinned
    columns = [tables.columns[name] for name in names]
    for found in attachments(rows, lambda one, other: may_be_swapped(columns[one], columns[other])):
        suspects = [each for each in (found.column, found.or_else) if each is not None]
        name, *partner = sorted(names[each] for each in suspects)
        if tables.policy.target in (name, *partner):
            continue  # It has measures of its own.
        link = found.link
        is_in_place = not (link.is_reversed or found.swapped_with is not None) and all(
            runs_in_stretches(rows, each) for each in suspects
        )
        change = f"{formatting.change(round(link.train, 2), round(link.test, 2))}{note_on(rows, tables)}"
        message = f"correlation with what the other columns predict {change}"
        advice = "Look for a join, sort or reset index that put its values in the wrong rows."
        if found.swapped_with is not None:
            message, advice = (
                f"looks swapped with {names[found.swapped_with]}, whose place it fits",
                SWAP_ADVICE,
            )
        elif partner:
            message = f"link with {partner[0]} {change}; either may have come loose"
        elif link.lost >= _WARN and not is_in_place:
            message = f"has come loose: {message}"
        fields = fields_of(link, loose_column) | sizes_of(rows)
        yield measured(
            "loose_column",
            link.loss(),
            feature=name,
            other_feature=next(iter(partner), None),
            reason=None if found.swapped_with is None else "swapped",
            at_least="block" if link.drop >= _BLOCKING_DROP else None,
            at_most="warn" if is_in_place else None,
            message=message,
            advice=advice if link.lost >= _WARN and not is_in_place else None,
            **fields,
        )
