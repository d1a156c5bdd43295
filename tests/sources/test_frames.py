import datetime
import enum
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from airflow_drift.errors import UsageError
from airflow_drift.profiles.requests import OverlapOf, ProfileOf
from airflow_drift.sources.frames import FrameReader
from tests.support.stream import ask, engine_on, profile_of


def profile_series(values, dtype=None):
    return profile_of(pd.DataFrame({"x": pd.Series(values, dtype=dtype)})).columns["x"]


@pytest.mark.parametrize(
    ("values", "dtype", "kind"),
    [
        ([1, None, 3], "Int64", "integer"),
        ([1, None, 3], "UInt8", "integer"),
        ([1, None, 3], "int64[pyarrow]", "integer"),
        ([1, None, 3], "category", "integer"),
        ([1, pd.NA, np.int8(3)], object, "integer"),
        ([1, None, 3], "Float64", "float"),
        ([1, None, 3], "float16", "float"),
        ([1, np.nan, 3], "longdouble", "float"),
        (np.array([1, np.nan, 3], ">f8"), None, "float"),
        ([1, np.nan, 3], "Sparse[float]", "float"),
        ([True, None, 3.0], object, "float"),
        ([Decimal("1.0"), Decimal("NaN"), 3], object, "float"),
        ([Decimal("1.0"), None, Decimal("3.0")], pd.ArrowDtype(pa.decimal128(9, 1)), "float"),
        ([1, "", 3], object, "float"),
    ],
)
def test_numbers_in_any_dtype(values, dtype, kind):
    profile = profile_series(values, dtype)
    assert (profile.type, profile.missing, list(profile.numbers.bins.low)) == (kind, 1, [1, 3])


@pytest.mark.parametrize("dtype", [object, "boolean", "bool[pyarrow]", "category"])
def test_booleans_in_any_dtype(dtype):
    profile = profile_series([True, None, False], dtype)
    assert (profile.type, profile.missing, profile.numbers.mean) == ("boolean", 1, 0.5)


@pytest.mark.parametrize(
    "dtype",
    [
        object,
        "string[python]",
        "string[pyarrow]",
        pd.CategoricalDtype(["unused", "é", "a"]),
        pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string())),
    ],
)
def test_text_in_any_dtype(dtype):
    profile = profile_series(["a", None, "é", "a"], dtype)
    assert (profile.type, profile.missing, profile.levels.counts) == ("text", 1, {"a": 2, "é": 1})


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (pd.Series([1, "a", 2.5, True, None], dtype=object), {"1": 2, "2.5": 1, "a": 1}),
        (pd.Series([1, "a", None], dtype="category"), {"1": 1, "a": 1}),
        (pd.Series(["\udcff", None], dtype=object), {"\\udcff": 1}),
        (pd.Series([uuid.UUID(int=0), None]), {str(uuid.UUID(int=0)): 1}),
        (pd.Series([enum.Enum("Size", ["S"]).S, None]), {"Size.S": 1}),
        (pd.cut([1, 5, 99], [0, 2, 9]), {"(0, 2]": 1, "(2, 9]": 1}),
    ],
)
def test_objects_that_read_as_text(values, levels):
    profile = profile_series(values)
    assert (profile.missing, profile.levels.counts) == (1, levels)


def test_integers_past_64_bits():
    assert profile_series([2**64 - 1, 2**64 - 2], "uint64").numbers.variance == 0.25
    assert profile_series([2**70, None, 0], object).numbers.mean == 2.0**69


NOON = pd.Timestamp("2024-01-02 12:00")


@pytest.mark.parametrize(
    ("values", "dtype", "kind"),
    [
        ([NOON, None], None, "time"),
        ([NOON.tz_localize("CET"), None], None, "time"),
        ([NOON.tz_localize("CET"), NOON.tz_localize("UTC"), NOON, None], object, "time"),
        ([NOON.date(), datetime.date.max, datetime.date.min, None], object, "time"),
        ([NOON.time(), None], object, "time"),
        ([NOON.to_period("M"), None], None, "time"),
        ([NOON, None], "category", "time"),
        ([[1, 2], ["a"], None], object, "other"),
        ([np.zeros(2), np.zeros(2), None], object, "other"),
        ([{"number": 1.0, "text": "a"}, None], object, "other"),
        ([{"number": 1.0}, None], pd.ArrowDtype(pa.struct({"number": "f8", "text": "str"})), "other"),
        ([b"\xff", None], object, "other"),
        ([1j, np.nan], None, "other"),
    ],
)
def test_values_that_are_only_counted(values, dtype, kind):
    frame = pd.DataFrame({"x": pd.Series(values, dtype=dtype)})
    with engine_on(frame, frame) as engine:
        profile = ask(engine, ProfileOf("train")).columns["x"]
        assert (profile.type, profile.rows, profile.missing) == (kind, len(values), 1)
        assert ask(engine, OverlapOf(["x"])).shared == len(values)


@pytest.mark.parametrize("dtype", [object, "category", "string", "Int64"])
@pytest.mark.parametrize("rows", [0, 2])
def test_a_column_without_values(dtype, rows):
    profile = profile_series([None] * rows, dtype)
    assert profile.rows == profile.missing == rows


@pytest.mark.parametrize(
    ("data", "names"),
    [
        (np.zeros((3, 2)), ["feature_0", "feature_1"]),
        (np.zeros(3, dtype=[("a", "f8"), ("b", "i4")]), ["a", "b"]),
        (pd.DataFrame(np.zeros((3, 2)), columns=[2024, ("a", 1)], index=[7, 7, 7]), ["2024", "('a', 1)"]),
        (pa.record_batch({"a": pa.array(["x"] * 3, pa.string_view())}), ["a"]),
        (pd.DataFrame(index=range(3)), []),
    ],
)
def test_column_names(data, names):
    profile = profile_of(data)
    assert (profile.rows, list(profile.columns)) == (3, names)


def test_masked_values_are_missing():
    assert profile_of(np.ma.masked_equal([[1], [-9], [3]], -9)).columns["feature_0"].missing == 1


def test_the_frame_is_left_as_it_was():
    frame = pd.DataFrame({"x": [3.0, -0.0, 2.0]})
    with engine_on(frame, frame) as engine:
        ask(engine, OverlapOf(["x"]))
    assert frame.x.to_numpy().tobytes() == np.array([3.0, -0.0, 2.0]).tobytes()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "2 columns named 'a'"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "2 columns named '1'"),
        (
            pd.DataFrame({"a": pd.Series([10**400], dtype=object)}),
            "'a' holds object values that cannot be read",
        ),
        (np.zeros(3), r"shape \(3,\).*reshape"),
        (pd.Series([1]), "not a Series"),
        ([[1]], "not a list"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(UsageError, match=message):
        FrameReader(data)
