"""Records release 0.6.0. Run it from this checkout, with that release installed in place of this one.

PYTHONPATH=RELEASE:. python -P -m tests.released.v0_6_0.record DOCS

RELEASE is a folder that holds only the release's `airflow_drift`, and DOCS is the release's docs folder.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from airflow_drift.core.registry import built_in, kinds

from airflow_drift import __version__
from tests.released.record import write_history
from tests.released.v0_6_0 import history, interface

NOT_PROMISED = {"novelty", "precedent"}
"""These belong to one way of judging. Only the stored values must last."""
MEASURING_ONLY = {"size", "net_size", "at_least", "at_most"}
"""Fields of a finding that the manual does not list."""


def policy_names():
    drift, model = built_in("drift"), built_in("model")

    def limited_in(*places):
        return {name: _default_limit(each) for name, each in drift.items() if each.limited_in in places}

    return {
        "thresholds": limited_in("features", "thresholds"),
        "features": limited_in("features"),
        "waivers": sorted({*drift, *model}),
        "metrics": [name for name, each in model.items() if each.limited_in == "model"],
        "kinds": list(kinds()),
    }


def _default_limit(measure):
    if measure.warn is not None:
        return {"warn": measure.warn}
    return "off" if measure.block is None else {"block": measure.block}


def promises(docs, folder):
    words = set(re.findall(r"\w+", " ".join(page.read_text() for page in docs.rglob("*.md"))))

    def only(found, wanted):
        return {heading: [name for name in names if wanted(name)] for heading, names in found.items()}

    def is_public(name):
        return name == "__version__" or name in words

    json_keys = interface.json_keys(folder)
    return {
        "names": only(interface.names(), is_public),
        "arguments": interface.arguments(),
        "options": interface.options(),
        "views": only(interface.views(f"sqlite:///{folder}/keys.db"), lambda name: name not in NOT_PROMISED),
        "json": only(json_keys, lambda name: name in words - NOT_PROMISED - MEASURING_ONLY),
        "policy": policy_names(),
    }


if __name__ == "__main__":
    if __version__ != "0.6.0":
        raise SystemExit(f"This records release 0.6.0, but {__version__} is installed.")
    here = Path(__file__).parent
    with tempfile.TemporaryDirectory() as scratch:
        found = promises(Path(sys.argv[1]), Path(scratch))
    # One line for each heading, so that a withdrawn promise shows in a diff.
    parts = (
        f'"{part}": {{\n'
        + ",\n".join(f'  "{key}": {json.dumps(each)}' for key, each in lists.items())
        + "\n}"
        for part, lists in found.items()
    )
    (here / "promises.json").write_text("{\n" + ",\n".join(parts) + "\n}\n")
    write_history(history.fill, here.name)
