"""Savings that only a short-lived process of our own may make. At 100,000 rows, start-up is half of a run."""

import atexit
import gc
import os
import sys
from importlib.abc import MetaPathFinder


def relax_garbage_collection() -> None:
    """Imports make many objects and no garbage, and at exit nothing needs collecting."""
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


def tune_libraries() -> None:
    """NumPy and Arrow read these as they load."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would spin beside the check's own.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # So each can reuse what the other frees.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Looking for them reads every package's metadata.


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
