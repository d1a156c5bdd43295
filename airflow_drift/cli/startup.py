"""Savings that only a short-lived process of our own may make. At 100,000 rows, start-up is half of a run."""

import atexit
import gc
import os
import sys
from importlib.abc import MetaPathFinder


def relax_garbage_collection() -> None:
    """Imports make many objects and no garbage, and at exit nothing needs collecting."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def keep_blas_to_one_thread() -> None:
    """The check runs its own threads, and those of BLAS would spin beside them. Call before NumPy loads."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def keep_arrow_from_loading_pandas() -> None:
    """Arrow looks for pandas once, to recognise Series. A command has none; others may still import it."""
    if "pandas" in sys.modules:
        return
    import pyarrow as pa

    sys.meta_path.insert(0, hiding := _HidingPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(hiding)


class _HidingPandas(MetaPathFinder):
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> None:
        if fullname == "pandas":
            raise ModuleNotFoundError(fullname)
