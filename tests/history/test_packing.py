"""Profiles as bytes."""

from dataclasses import fields, is_dataclass

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_drift.history.packing import pack, unpack
from airflow_drift.stats.profile import Bins, ColumnProfile, Levels, Normality, Numbers, TableProfile
from tests.support.history import profile_of

BINS = Bins(np.array([-np.inf, -1.5, 2.0]), np.array([-np.inf, 0.25, 2.0]), np.array([1, 2**40, 3]))
NUMBERS = Numbers(
    BINS, np.float64(0.1), 1 / 3, 2**62, np.True_, True, Normality("shapiro", False, 0.9, 1e-30)
)
LEVELS = Levels({"pairs": np.int64(12), "record": 11, "é\0\n": 10}, 7, 2, 5, 2)
SEGMENT = TableProfile(2, {"bin_count": ColumnProfile("time", "date", 2, 1)})
PROFILE = TableProfile(
    rows=40,
    columns={
        "text": ColumnProfile("text", "varchar", 40, 2, NUMBERS, LEVELS, blank=3, mixed=True),
        "empty": profile_of([]).columns["price"],
        "price": profile_of([1, 1, 2]).columns["price"],
    },
    segments={"country": {None: SEGMENT, "null": profile_of([5])}},
)


def plain(value):
    if is_dataclass(value):
        return type(value), [plain(getattr(value, item.name)) for item in fields(value)]
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    return (value.dtype, value.tobytes()) if isinstance(value, np.ndarray) else value


def test_every_part_of_a_profile_comes_back():
    for profile in (PROFILE, SEGMENT, TableProfile(0, {})):
        assert plain(unpack(pack(profile))) == plain(profile)


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.floats(allow_nan=False)))
def test_edges_come_back_bit_for_bit(values):
    profile = profile_of(values)
    assert plain(unpack(pack(profile))) == plain(profile)


def test_a_profile_takes_a_third_of_the_room_of_its_arrays():
    profile = profile_of(np.random.default_rng(0).normal(size=2048))
    assert len(pack(profile)) < 2048 * 3 * 8 / 3
