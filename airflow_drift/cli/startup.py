"""Savings that only a short-lived process of our own may make. At 100,000 rows, start-up is half of a run."""

import atexit
import gc
import os
import sys
from importlib import import_module
from importlib.abc import MetaPathFinder


def relax_garbage_collection() -> None:
    """Imports make many objects and no garbage, and at exit nothing needs collecting."""
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


def tune_libraries() -> None:
    """NumPy and Arrow read these as they load."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # A check would not use its threads.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # So each can reuse what the other frees.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Looking for them reads every package's metadata.


def load_libraries_lightly() -> None:
    """For the commands that measure, before they import anything else."""
    _keep_arrow_from_loading_pandas()
    _keep_scipy_from_loading_all_of_numpy()


def _keep_scipy_from_loading_all_of_numpy() -> None:
    """SciPy copies each of NumPy's names, which loads its Fortran and test tools. They still load on use."""
    import numpy as np

    unloaded = {"f2py", "testing"} - vars(np).keys()
    vars(np).update(dict.fromkeys(unloaded))
    try:
        import_module("scipy.special")
    finally:
        for name in unloaded:
            delattr(np, name)


def _keep_arrow_from_loading_pandas() -> None:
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
