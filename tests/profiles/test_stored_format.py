"""Profiles as bytes."""

import zlib
from base64 import b64decode
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_drift.errors import UsageError
from airflow_drift.profiles.fingerprints import Fingerprint
from airflow_drift.profiles.requests import DerivedColumn
from airflow_drift.profiles.stored_format import pack, unpack
from airflow_drift.profiles.tables import ColumnProfile, RankCorrelations, TableProfile
from airflow_drift.stats.distributions import Bins, Levels, Normality, Numbers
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
STORED = replace(
    NUMBERS, bins=replace(BINS, misplaced=3, displaced=np.inf), blur=0.5, tails=(1, 2), outliers=4
)
MATRIX = np.array([[1, np.nan], [np.nan, 0.5]])
RICHER = replace(
    PROFILE,
    derived={DerivedColumn("at", "seconds"): ColumnProfile("integer", "", 9, 0, STORED, withheld=2)},
    fingerprint=Fingerprint("stream 1", ("a", "b"), 200, np.array([3, -1, 0, 2])),
    correlations=RankCorrelations(("a", "b"), MATRIX, MATRIX / 3, np.full((2, 2), 40.0)),
)

PROFILE_AS_FIRST_STORED = """
eAHVlM2O0zAQx1u4rDhx4AnmbCq7Lf3IlStCHLh1o8hN3a6FY0eOU3ZVRfBoPAaPsW+wjJPmq1vQLuoBoqq1p54Zz39+mQNYERu7gQA+87US
n6zZSiWAgDVfMwimlEBsVJ5o3Bwg5dLiYrUCJ24dkEPr/r481fq7u1Rg1Ooc+F2keeJNe27jG257ORKZZVLvIBgT0HmyFj5NJ/rHo43AWlZX
wd8oNrl2EEwKAongGgI6YsTHl1zHmIqOJicPAWPlTuLR6Yyx2WJG2WI6nk8W8yWdEuBKRRuZOaljjOtsLgj4eykRpSiUzKRB18qujU24ku6u
f9HGSrD2DKNAdsNTaQ3WK7Oo8oJgy1XmgzvufL7YX3ZJII32XOV4dSbeTmiBhSmxF6ovxofK5DuD9Z80pmoRYeOQrOruEMb87jqnVCz9N6XX
GgijYYgZ2oLndbXOeJGxF7n2TdtEFQ3vWkMspKoahhHWiusv2Adsg7wVCJNXqPApRZKiQE/gZKsMR6B6oGxMjkg2nCCKDSa4fjYmtIMJ+reY
sBFuay5w2aeg7tQjDI5/dDjQuVKdlvltIw7GPYpT+pXqpFYippdRpxT/+BJhrmerM/631PFgZmKXiEeAl9DbEqpmHJVKd8bF2VmGOJ8dZe0k
eUInnMQZdoIpdy2kmKSBFGdR04aKhfpl/jMZv6s9LEpqvHMPmrPVYvKz1V6SOczRFPs3zLH/gzmve+g/xatB5xkOXr4YDjuGyy3LqPdXV/ev
3wx+tmEffnx/wN231vILELNuvw==
"""
PROFILE_IN_VERSION_2 = (
    "eF7NVO+O4iAQfxc+swaqteob3DOIabCOLjkKDaXeGtN33xlqtHU32du7D3cmjcxMGX5/plzZGUJrvGObjLPgf7VssxCcVd52tcPgyiK8"
    "RbZhV8XipQHFNiqlFONDpnS6HtJnHapXHVKFWqnUS7HatK1xJ0VnKOa6eo9nYoQt98bdVnA4AS23Lz/c0TgTL3y0krOci1mW82wm6Nlh"
    "o8p3LqYtkkuxXudSLrOiKJZ8vuvpWNAOq2ImecJmtKsIqJjNn35Y98GcDL2+WGKb1VLI1SIr5qtiLRZY1taWB9NG4ypkvomhA8wSKwtl"
    "E6AyJOKj4nyotUXoA7kILW3DHa+6McEniUxbDq9h5ahtmzpGHemYKuFcY6Ypz9p2hFvCy1z0xMzCGexNt7sKuG60ScJK0hlB+XCgiPir"
    "TghYK/oTQimCKgX1GrEq7pSiT7ZQm86Rv4fyZmg+SlVg7MPXziUoQEemznur3U8MSN7avKUCydMzzqBu4uVpqo7W68/G6uC7vYXxVE2H"
    "iqKvhmo6L9PxoP2j8ZApcZ8HCp7cv5v10f5UGpMfoA7khyKyb4Kp4I/ZD3p+hz1RoufTjyfj8t/q0XPWwqkGxEP3TUIWcDi2W9dZy6+3"
    "aymb3ErIskxvPl9NhnT7qKKOEw1pYB8a0gfy2wD7fse3jKCxOzY5wfZ39hKY79mbo0P5s63/lamo2a7v3wFCuhvW"
)


def plain(value):
    if is_dataclass(value):
        return type(value), [plain(getattr(value, item.name)) for item in fields(value)]
    if isinstance(value, Mapping):
        return [(key, plain(item)) for key, item in value.items()]
    return (value.dtype, value.tobytes()) if isinstance(value, np.ndarray) else value


def test_every_part_of_a_profile_comes_back():
    for profile in (PROFILE, RICHER, SEGMENT, TableProfile(0, {})):
        assert plain(unpack(pack(profile))) == plain(profile)


@pytest.mark.parametrize("stored", [PROFILE_AS_FIRST_STORED, PROFILE_IN_VERSION_2], ids=["1", "2"])
def test_a_profile_stored_by_an_earlier_version_still_reads(stored):
    assert plain(unpack(b64decode(stored))) == plain(PROFILE)


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.floats(allow_nan=False)))
def test_edges_come_back_bit_for_bit(values):
    profile = profile_of(values)
    assert plain(unpack(pack(profile))) == plain(profile)


def test_a_profile_from_a_later_release_is_refused():
    with pytest.raises(UsageError, match="Upgrade"):
        unpack(zlib.compress(b'{"version":4}'))
