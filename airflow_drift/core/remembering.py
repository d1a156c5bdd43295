"""Work that is done once for an object that never changes."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

Subject = TypeVar("Subject")
Result = TypeVar("Result")


def remembered(work: Callable[[Subject], Result]) -> Callable[[Subject], Result]:
    """Keep each result for as long as its subject lives. So a result must not refer to its subject."""
    results: WeakKeyDictionary[Subject, Result] = WeakKeyDictionary()

    @wraps(work)
    def recall(subject: Subject) -> Result:
        if subject not in results:
            results[subject] = work(subject)
        return results[subject]

    return recall
