"""Faults in one column of a particular sort: ids, codes, times, text, vectors, tails and sparse feeds.

Each has a clean control, which is the same table without the fault.
"""

import uuid
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.decisions.scenarios import Case

_SIZES = ((1500, 1500), (20_000, 2000))
_ENGLISH = (
    "the to and a was it my is order delivery arrived late again parcel box thanks great quality would not "
    "recommend refund please customer service very slow fast broken works well price too high size small "
    "colour nice love this product never buying here support helpful return easy"
)
_GERMAN = (
    "die der und ein war es mein ist bestellung lieferung kam zu spaet wieder paket danke gute ware wuerde "
    "nicht empfehlen geld bitte kunde dienst sehr langsam schnell kaputt geht gut preis hoch klein passt "
    "huebsch liebe dieses produkt nie kaufen hier hilfe freundlich retoure einfach"
)
_CYRILLIC = _ENGLISH.translate({ord("a") + step: 0x430 + step for step in range(26)})


def pair(title, name, clean, broken, *, sizes=_SIZES, in_train=False, **policy):
    """The fault and its control. A maker takes a generator, a number of rows, and how many came before."""

    def planting(for_train, for_test):
        def plant(rng, train, test):
            for table in (train, test):
                for other in table.columns[2:]:
                    del table[other]
            train[name], test[name] = for_train(rng, len(train), 0), for_test(rng, len(test), len(train))

        return plant

    makers = (broken, clean) if in_train else (clean, broken)
    fault = Case(title, planting(*makers), (name,), policy=policy, sizes=sizes)
    return fault, replace(fault, title=f"Without: {title}", plant=planting(clean, clean), culprits=())


def harmless(title, name, make, **more):
    return replace(pair(title, name, make, make, **more)[1], title=title)


def drawn(values, shares=None):
    return lambda rng, rows, _: rng.choice(values, rows, p=shares)


def then(make, change):
    return lambda rng, rows, before: change(make(rng, rows, before))


def partly(share, replacement, make):
    return lambda rng, rows, before: np.where(
        rng.random(rows) < share, replacement(rng, rows, before), make(rng, rows, before)
    )


def always(value):
    return lambda rng, rows, _: np.full(rows, value)


def lognormal(scale=1):
    return lambda rng, rows, _: scale * rng.lognormal(0, 1, rows)


def serial(rng, rows, before):
    return np.arange(before, before + rows) + 10_000


def spelt(form, make):
    return then(make, lambda values: [form.format(value) for value in values])


def uuids(rng, rows, _):
    return [str(uuid.UUID(bytes=rng.bytes(16), version=4)) for _ in range(rows)]


def office_hours(rng, rows, before):
    """50 rows on each working day."""
    weeks, days = divmod((before + np.arange(rows)) // 50, 5)
    seconds = (7 * weeks + days) * 86_400 + rng.integers(9 * 3600, 17 * 3600, rows)
    return pd.Timestamp("2026-01-05") + pd.to_timedelta(seconds, "s")


def weekdays_then_weekend(rng, rows, before):
    times = office_hours(rng, rows, before)
    return times - pd.Timedelta(days=2, hours=-4) if before else times


def epoch(rng, rows, before):
    return 1_760_000_000 + rng.integers(before * 300, (before + rows) * 300, rows)


def sentences(words):
    words = np.array(words.split())
    shares = 1 / np.arange(3, len(words) + 3)

    def make(rng, rows, _):
        picked, sizes = rng.choice(words, (rows, 25), p=shares / shares.sum()), rng.integers(6, 26, rows)
        return [" ".join(row[:size]) for row, size in zip(picked.tolist(), sizes, strict=True)]

    return make


def embeddings(model, size=16):
    """Of unit length, around a centre that is the model's own."""

    def make(rng, rows, _):
        vectors = rng.normal(np.random.default_rng(model).normal(0, 0.5, size), 1, (rows, size))
        return list(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    return make


def with_wild(count, value):
    return lambda rng, rows, _: np.where(np.arange(rows) < count, value, rng.lognormal(0, 1, rows))


def classes(rare):
    return drawn(["keep", "leave", "fraud"], [0.6, 0.4 - rare, rare])


def as_category(make):
    return then(make, pd.Categorical)


def as_seconds(make):
    return then(make, lambda values: pd.to_timedelta(values, "s"))


def with_one_repeat(rng, rows, before):
    ids = serial(rng, rows, before)
    ids[-1] = ids[rows // 2]
    return ids


def with_gaps(gap):
    return lambda rng, rows, before: before * gap + np.sort(rng.choice(rows * gap, rows, replace=False))


def in_groups(size):
    return lambda rng, rows, before: (before + np.arange(rows)) // size + 1


_PRODUCTS, _NEW_PRODUCTS = drawn(np.arange(0, 4000, 2)), drawn(np.arange(1, 4000, 2))
_FEW_ROWS = {"sizes": ((20_000, 300), (5000, 300))}
_POSTCODES = np.random.default_rng(0).choice(np.arange(10_000, 99_999), 1000, replace=False).astype(str)
_TENANTS = uuids(np.random.default_rng(0), 10, 0)
_PLANS, _CODES, _TEXT = drawn([1, 2, 3]), drawn(np.arange(0, 40, 2)), sentences(_ENGLISH)
_TAILS = {"sizes": ((5000, 5000), (100_000, 100_000))}
_SPARSE = partly(0.15, lognormal(), always(0))
_LABELS = {"sizes": ((20_000, 20_000),), "target": "label"}

PAIRS = (
    pair("2,000 products, all new", "product_id", _PRODUCTS, _NEW_PRODUCTS, **_FEW_ROWS),
    pair(
        "The same, as text", "product_id", spelt("P{}", _PRODUCTS), spelt("P{}", _NEW_PRODUCTS), **_FEW_ROWS
    ),
    pair("3 plans become one a row", "plan_id", spelt("plan-{}", _PLANS), spelt("plan-{}", serial)),
    pair("5 UUID levels, all replaced", "tenant", drawn(_TENANTS[:5]), drawn(_TENANTS[5:])),
    pair(
        "An amount the size of an epoch doubles",
        "bytes_per_day",
        lambda rng, rows, _: rng.normal(1.1e9, 2e7, rows).astype(int),
        lambda rng, rows, _: rng.normal(2.2e9, 4e7, rows).astype(int),
    ),
    pair(
        "A category of integers, 20% new",
        "code",
        as_category(_CODES),
        as_category(partly(0.2, drawn([7, 19, 31]), _CODES)),
    ),
    pair("Durations times 100", "wait", as_seconds(lognormal()), as_seconds(lognormal(100))),
    pair("500 postcodes in text, all new", "area", drawn(_POSTCODES[:500]), drawn(_POSTCODES[500:])),
    pair("Times reset to 1970", "seen_at", office_hours, always(np.datetime64(0, "s"))),
    pair(
        "Office hours 8 hours later", "seen_at", office_hours, then(office_hours, lambda t: t.shift(8, "h"))
    ),
    pair("Times 50 years on", "seen_at", office_hours, then(office_hours, lambda t: t.shift(18_263, "D"))),
    pair("A stuck clock", "seen_at", office_hours, always(np.datetime64("2026-02-17T10:00:00"))),
    pair("An id goes constant", "order_id", serial, always(7)),
    pair("A key goes constant", "ref", uuids, always(_TENANTS[0]), keys=["ref"]),
    pair("Ids lose their dashes", "ref", uuids, then(uuids, lambda ids: [i.replace("-", "") for i in ids])),
    pair("Text cut to 20 characters", "review", _TEXT, then(_TEXT, lambda texts: [t[:20] for t in texts])),
    pair("Text in another script", "review", _TEXT, sentences(_CYRILLIC)),
    pair("Text in another language", "review", _TEXT, sentences(_GERMAN)),
    pair(
        "One boilerplate sentence",
        "review",
        _TEXT,
        always("the customer did not leave a comment on this order"),
    ),
    pair("Vectors from another model", "embedding", embeddings(1), embeddings(2)),
    pair("16 numbers become 32", "embedding", embeddings(1), embeddings(1, 32)),
    pair("Vectors all zeros", "embedding", embeddings(1), lambda rng, rows, _: list(np.zeros((rows, 16)))),
    pair("20 values of 1e12 in test", "amount", lognormal(), with_wild(20, 1e12), **_TAILS),
    pair("20 values of 1e12 in train", "amount", lognormal(), with_wild(20, 1e12), in_train=True, **_TAILS),
    pair("85% zeros, the rest divided by 100", "refund", _SPARSE, then(_SPARSE, lambda x: x / 100)),
    pair("Non-zero share 15% to 0.5%", "refund", _SPARSE, partly(0.005, lognormal(), always(0))),
    pair(
        "NULLs 95% to 99.9%",
        "score",
        partly(0.05, lognormal(), always(np.nan)),
        partly(0.001, lognormal(), always(np.nan)),
    ),
    pair("A class of 0.8% vanishes", "label", classes(0.008), classes(0), **_LABELS),
    pair("A class goes from 0.1% to 0.9%", "label", classes(0.001), classes(0.009), **_LABELS),
    pair("A class of 0.3% appears", "label", classes(0), classes(0.003), **_LABELS),
)
FAULTS = tuple(fault for fault, _ in PAIRS)
CONTROLS = (
    *(control for _, control in PAIRS),
    harmless("One repeated id", "order_id", with_one_repeat),
    harmless("One repeat in a counter of any name", "n", with_one_repeat),
    harmless("Two lines for each order", "order_id", in_groups(2)),
    harmless("Other customers, 50 rows each", "customer_id", in_groups(50), sizes=((3000, 3000),)),
    harmless(
        "Other customers, named in text", "customer_id", spelt("c{}", in_groups(50)), sizes=((3000, 3000),)
    ),
    harmless("A sequence with gaps", "position", with_gaps(5)),
    harmless("A sequence with wide gaps", "position", with_gaps(5000)),
    harmless("An epoch named `created`", "created", epoch),
    harmless("Test is a weekend, with other hours", "seen_at", weekdays_then_weekend, sizes=((1500, 100),)),
    harmless("A tail as heavy as Cauchy's", "ratio", lambda rng, rows, _: rng.standard_cauchy(rows)),
    harmless("Wild values on both sides", "amount", partly(0.004, always(1e12), lognormal())),
)
