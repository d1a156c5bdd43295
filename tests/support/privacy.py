"""Looking for people's numbers in what is stored and shown."""

import re


def rare_among(values):
    counts = values.value_counts()
    return set(counts.index[counts < 10].tolist())


def numbers_in(text):
    spelt = re.findall(r"-?\d[\d,]*\.?\d*(?:e[-+]?\d+)?", text)
    return {
        float(each.replace(",", ""))
        for each in [*spelt, *(part for each in spelt for part in each.split(",") if part)]
    }


def assert_private(numbers, values, side):
    """`numbers` are the stored form of `values`, which are some or all of `side`."""
    bins, origin = numbers.bins, numbers.origin
    if len(values) < 10:
        assert (bins.total, numbers.mean, numbers.variance, origin) == (0, 0, 0, 0)
        return
    own = values - origin
    if set(own) <= {0, 1}:
        return
    assert bins.counts.min() >= 10
    for low, high in zip(bins.low, bins.high, strict=True):
        assert own.between(low, high).sum() >= 10
    assert not {*bins.low, *bins.high, *numbers.tails} & rare_among(side - origin)
    assert not origin or origin not in rare_among(side)


def assert_nothing_rare_in(texts, values):
    """A round value, such as 52000 or 3, is left out, as any count or edge may equal it by chance."""
    telling = {float(value) for value in rare_among(values) if len(f"{abs(value):.15e}"[:17].rstrip("0")) > 5}
    for text in texts:
        found = numbers_in(re.sub(r"(?s)<(script|style)>.*?</\1>", "", text)) & telling  # those hold no data
        assert not found, found
