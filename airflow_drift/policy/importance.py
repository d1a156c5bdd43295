"""Reading `importance`, which often comes straight from a model or from another task."""

import ast
import re
from typing import Annotated, Any, TypeAlias

from pydantic import AfterValidator, BeforeValidator

from airflow_drift.policy.base import Number

_NUMPY_SCALAR = re.compile(r"""np\.(?:float|u?int)\d+\(([^()]*)\)|np\.str_\(('[^']*'|"[^"]*")\)""")
_LONGEST_TEXT = 1_000_000


def _as_mapping(given: Any) -> Any:
    if isinstance(given, str) and len(given) < _LONGEST_TEXT:  # A template renders a dict as its text.
        try:
            given = ast.literal_eval(_NUMPY_SCALAR.sub(lambda found: found[1] or found[2], given.strip()))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            given = None
    if not hasattr(given, "items"):  # A pandas Series has them too.
        raise ValueError(
            "give each feature's name a number, as in {price: 0.4, colour: 0}. "
            "From a model, that is dict(zip(model.feature_names_in_, model.feature_importances_))"
        )
    return dict(given.items())


Importance: TypeAlias = Annotated[
    dict[str, Annotated[Number, AfterValidator(abs)]], BeforeValidator(_as_mapping)
]
"""The sign is dropped, so that coefficients will do."""
