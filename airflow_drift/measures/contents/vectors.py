"""How embeddings changed: in their number of dimensions, their norm and their direction."""

from dataclasses import replace

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Display, column_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.kinds.counters import are_whole
from airflow_drift.measures.numbers.causes import TOO_FEW_TO_DESCRIBE
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.profiles.disclosure import public_median
from airflow_drift.profiles.vectors import COORDINATES
from airflow_drift.stats.ordered import count_of, finite, quantiles
from airflow_drift.stats.rates import Rate, rate_change
from airflow_drift.stats.shape import Fences, kolmogorov_smirnov

_ANOTHER_MODEL = "It looks like another model or version. Embed both sides with the same one."
_ZEROS = 0.02
"""As for any other stand-in for a missing value."""
_FEWEST_CODES = 8
"""A shorter list of whole numbers is more likely ids than a quantised embedding."""


def _medians(derived_column: ColumnPair) -> list[float]:
    return [float(quantiles(side.bins, 0.5)) + side.origin for side in derived_column.numbers]


def _slack(norms: ColumnPair) -> float:
    """How far a norm may move unnoticed: 5% of train's median."""
    train = norms.numbers[0]
    bins = finite(train.bins)
    return 0.05 * (float(quantiles(bins, 0.5)) + train.origin) if bins.total else 0


def _usual_dimensions(column: ColumnPair) -> int | None:
    """None if train's lists vary in length, and so are no embeddings."""
    sizes = column.derived.get("dimensions")
    if not (sizes and sizes.train.numbers and sizes.counts[0]):
        return None
    train = sizes.train.numbers.bins
    usual = float(quantiles(train, 0.5))
    return int(usual) if count_of(train, usual) >= 0.95 * train.total else None


def _is_an_embedding(column: ColumnPair) -> bool:
    first, size = column.derived_column(COORDINATES[0]), _usual_dimensions(column)
    return bool(size and not (first and size < _FEWEST_CODES and are_whole(first.numbers[0])))


@column_measure(kinds=["vector"], warn=0.001, block=0.02, largest=1, rank=7)
def dimensions(column: ColumnPair) -> Finding | None:
    """The added share of vectors that are not of train's one length."""
    if (usual := column.shared(_usual_dimensions)) is None or not column.counts[1]:
        return None
    sizes = column.derived["dimensions"]
    before, after = (
        Rate(total - (count_of(side.numbers.bins, usual) if side.numbers and read else 0), total)
        for side, read, total in zip((sizes.train, sizes.test), sizes.counts, column.counts, strict=True)
    )
    now = _medians(sizes)[1] if sizes.counts[1] else usual
    return measured(
        "dimensions",
        rate_change(before, after),
        size=max(after.share - before.share, 0),
        train_value=usual,
        test_value=now,
        message=f"{usual} -> {now:.0f} dimensions"
        if now != usual
        else f"not of {usual} dimensions: {formatting.percent_change(before.share, after.share)}",
        advice=_ANOTHER_MODEL if now != usual else None,
    )


@column_measure(kinds=["vector"], warn=0.001, block=0.02, largest=1, rank=7)
def broken_vectors(column: ColumnPair) -> Finding | None:
    """The added share of vectors that hold a NaN, a NULL or an infinity, if any do. The first ones warn."""
    if not (norms := column.derived_column("norm")):
        return None
    before, after = (Rate(s.bins.total - finite(s.bins).total, s.bins.total) for s in norms.numbers)
    if not after.hits:
        return Finding(measure="broken_vectors", value=0, size=0)
    change = rate_change(before, after)
    return measured(
        "broken_vectors",
        change,
        size=max(after.share - before.share, 0),
        p_value=change.p_value if before.hits else None,  # Train had none, so even one is no noise.
        at_least=None if before.hits else "warn",
        train_value=before.share,
        test_value=after.share,
        message=f"vectors with NaN, NULL or infinity: {formatting.percent_change(before.share, after.share)}",
        advice="Look for an overflow, or a zero vector that was normalised: most models refuse such values.",
    )


@column_measure(
    kinds=["vector"],
    warn=0.005,
    block=0.02,
    largest=1,
    rank=8,
    display=Display(restated_by=["dimensions", "broken_vectors", "norm"]),
)
def norm_out_of_range(column: ColumnPair) -> Finding | None:
    """The added share of vectors whose Euclidean length is far outside train's range."""
    if not (column.shared(_is_an_embedding) and (norms := column.derived_column("norm"))):
        return None
    train, test = norms.numbers
    fences = Fences.around(train, _slack(norms))
    before, after = fences.own_rate(train), fences.rate(test.bins)
    return measured(
        "norm_out_of_range",
        rate_change(before, after),
        size=max(after.share - before.share, 0),
        error_bound=fences.unresolved_share(train.bins) + fences.unresolved_share(test.bins),
        train_value=before.share,
        test_value=after.share,
        message=f"far longer or shorter than train's: {formatting.percent_change(before.share, after.share)}",
        advice="Look for rows that were scaled or normalised in another way." if after.hits else None,
    )


@column_measure(
    kinds=["vector"],
    warn=0.15,
    block=0.3,
    largest=1,
    rank=8,
    display=Display(restated_by=["dimensions", "broken_vectors"]),
)
def norm(column: ColumnPair) -> Finding | None:
    """`ks` of the vectors' Euclidean lengths, each of which may move by 5%. New zero vectors block."""
    if not (column.shared(_is_an_embedding) and (norms := column.derived_column("norm"))):
        return None
    (train, test), (old, new) = norms.numbers, map(public_median, norms.numbers)
    gap = kolmogorov_smirnov(train.bins, test.bins, _slack(norms))
    told = TOO_FEW_TO_DESCRIBE if old is None or new is None else f"median norm {formatting.change(old, new)}"
    finding = measured("norm", gap, train_value=old, test_value=new, message=told)
    before, after = (Rate(count_of(side.bins, 0), side.bins.total) for side in (train, test))
    if after.share < 3 * before.share + _ZEROS:
        return finding
    return replace(
        finding,
        at_least="block",
        p_value=rate_change(before, after).p_value,
        reason="zero_vectors",
        message=f"all zeros: {formatting.percent_change(before.share, after.share)}",
        advice="It looks like a default for rows that could not be embedded. Fix the source.",
    )


@column_measure(
    kinds=["vector"],
    warn=0.1,
    block=0.2,
    largest=1,
    rank=9,
    display=Display(restated_by=["dimensions", "norm"]),
)
def direction(column: ColumnPair) -> Finding | None:
    """The largest `ks` among 16 coordinates, taken at even steps along the vectors."""
    sampled = [each for name in COORDINATES if (each := column.derived_column(name))]
    if not (column.shared(_is_an_embedding) and sampled):
        return None
    size = column.shared(_usual_dimensions) or 0
    gaps = [kolmogorov_smirnov(each.numbers[0].bins, each.numbers[1].bins, each.slack) for each in sampled]
    widest = max(gaps, key=lambda gap: gap.value or 0)
    looked_at = f"a sample of {len(sampled)} of its {size}" if size > len(sampled) else f"its {size}"
    moved = sum((gap.value or 0) >= 0.1 and (gap.p_value or 0) < 0.001 for gap in gaps)
    return measured(
        "direction",
        widest,
        p_value=min((widest.p_value or 0) * len(gaps), 1),
        message=f"{formatting.percent(moved / len(gaps))} of {looked_at} coordinates moved",
        advice=_ANOTHER_MODEL if moved else None,
    )
