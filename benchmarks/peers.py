"""The tools that the benchmarks compare with, each in an environment of its own, since their pins clash.

`python -m benchmarks.peers [NAME ...]` installs them into .bench/peers.
"""

import argparse
import os
import subprocess
import venv
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1] / ".bench"

PEERS = {
    "evidently": ["evidently==0.7.23", "pandas<3.1"],
    "deepchecks": [
        "deepchecks==0.19.1",
        "setuptools<81",
        "scikit-learn<1.8",
        "numpy<2",
        "pandas<3",
        "plotly<6",
        "pyarrow<21",
    ],
    "nannyml": ["nannyml==0.13.1", "statsmodels", "numpy<2", "pandas<3", "pyarrow<21"],
    "gate": ["numpy<2", "pandas<2.2", "polars<0.18", "pyarrow<12", "scikit-learn<2", "pillow", "requests"],
}
# GATE asks for PyTorch, which only its embeddings use. What else it needs is listed above.
_WITHOUT_DEPENDENCIES = {"gate": "gate-drift==0.1.5"}
_FOR_READING = ["sqlalchemy", "psycopg2-binary"]


def python_for(peer: str) -> Path | None:
    """The interpreter that has this peer, or None if it is not installed."""
    folder = BENCH / "peers" / peer
    return folder / "bin" / "python" if (folder / "installed").exists() else None


def environment() -> dict[str, str]:
    """This process's environment, with every peer's telemetry off and bytecode cached."""
    return {
        **os.environ,
        "PYTHONDONTWRITEBYTECODE": "",
        "DO_NOT_TRACK": "1",
        "DISABLE_LATEST_VERSION_CHECK": "True",
        "DISABLE_DEEPCHECKS_ANONYMOUS_TELEMETRY": "True",
        "NML_DISABLE_USAGE_LOGGING": "1",
    }


def install(peer: str) -> None:
    folder = BENCH / "peers" / peer
    venv.create(folder, clear=True, symlinks=True, with_pip=True)
    python = folder / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "uv"], check=True)
    uv = [python, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", python]
    subprocess.run([*uv, *PEERS[peer], *_FOR_READING], check=True)
    if peer in _WITHOUT_DEPENDENCIES:
        subprocess.run([*uv, "--no-deps", _WITHOUT_DEPENDENCIES[peer]], check=True)
    (folder / "installed").touch()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(PEERS)}; by default all")
    for peer in parser.parse_args().names or PEERS:
        if peer not in PEERS:
            parser.error(f"There is no peer {peer!r}. Choose from {', '.join(PEERS)}.")
        if not python_for(peer):
            print(f"Installing {peer}, which takes a few minutes", flush=True)
            install(peer)


if __name__ == "__main__":
    main()
