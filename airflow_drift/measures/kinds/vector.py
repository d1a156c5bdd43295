"""Embeddings and other lists of numbers: as arrays, or as JSON text."""

import re

from airflow_drift.core.descriptions import Kind
from airflow_drift.measures.kinds.contents import share_matching
from airflow_drift.profiles.type_names import is_vector
from airflow_drift.profiles.vectors import COORDINATES, VECTOR_PATTERN

_SPELT = re.compile(VECTOR_PATTERN)

VECTOR = Kind(
    name="vector",
    is_declared=lambda column: column.type == "other" and is_vector(column.type_name),
    matches=lambda column: column.content == "other values" and share_matching(_SPELT, column.first) >= 0.6,
    derived=dict.fromkeys(("dimensions", "norm", *COORDINATES), "numeric"),
    is_input=True,
    stands_for="other",
)
