"""Estimates without labels against the truth, on the US census scores that the `nannyml` package carries.

It is the employment data for Massachusetts of NannyML's quick start, scored by its model.
Install the peer first, with `python -m benchmarks.peers nannyml`.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn import metrics

from airflow_drift import evaluate
from benchmarks import peers

METRICS = ["accuracy", "precision", "recall", "f1", "roc_auc"]
CHUNK_ROWS = 5000
"""As in NannyML's quick start."""
TOLERANCE = 0.015


def truth_of(rows: pd.DataFrame) -> dict[str, float]:
    outputs = dict.fromkeys(METRICS, rows["prediction"]) | {"roc_auc": rows["score"]}
    return {
        name: getattr(metrics, f"{name}_score")(rows["label"], output) for name, output in outputs.items()
    }


def estimates_of(known: pd.DataFrame, rows: pd.DataFrame) -> dict[str, float | None]:
    report = evaluate(known, rows[["score"]], label="label", score="score", estimate=True)
    values = {finding.measure: finding.value for finding in report.findings}
    return {name: values[f"estimated_{name}"] for name in METRICS}


def main() -> None:
    if (python := peers.python_for("nannyml")) is None:
        sys.exit("Install the peer first: python -m benchmarks.peers nannyml")
    with tempfile.TemporaryDirectory() as folder:
        script = Path(__file__).with_name("peer.py")
        subprocess.run(
            [python, script, folder, str(CHUNK_ROWS), *METRICS], check=True, env=peers.environment()
        )
        known, later = (pd.read_parquet(Path(folder, f"{name}.parquet")) for name in ("known", "later"))
        peer = json.loads(Path(folder, "nannyml.json").read_text())

    chunks = [later[start : start + CHUNK_ROWS] for start in range(0, len(later), CHUNK_ROWS)]
    truth = pd.DataFrame(map(truth_of, chunks))
    estimates_of(known[:1000], known[:1000])  # Imports are left out of both tools' times.
    started = time.perf_counter()
    ours = pd.DataFrame([estimates_of(known, chunk) for chunk in chunks])
    tools = {
        "airflow-drift": (ours, f"{time.perf_counter() - started:.2f}"),
        "NannyML CBPE": (pd.DataFrame(peer["estimates"]), f"{peer['seconds']:.2f}"),
        "Assuming no change": (pd.DataFrame([truth_of(known)] * len(chunks)), ""),
    }

    print(f"{len(known):,} labelled rows, then {len(later):,} in {len(chunks)} chunks.")
    print(f"True accuracy runs from {truth['accuracy'].min():.3f} to {truth['accuracy'].max():.3f}.")
    estimated, true = estimates_of(known, later)["accuracy"], truth_of(later)["accuracy"]
    print(f"On all the later rows, accuracy is estimated at {estimated:.4f} and is {true:.4f}.")
    print("Absolute error over the chunks: the mean, and in brackets the largest.\n")
    print(f"| | {' | '.join(METRICS)} | Seconds |\n{'|---' * (len(METRICS) + 2)}|")
    for tool, (estimates, seconds) in tools.items():
        errors = (estimates - truth).abs()
        cells = (f"{errors[name].mean():.4f} ({errors[name].max():.4f})" for name in METRICS)
        print(f"| {tool} | {' | '.join(cells)} | {seconds} |")
    if (ours - truth)["accuracy"].abs().mean() > TOLERANCE:
        sys.exit(f"Estimated accuracy is over {TOLERANCE} from the truth on average.")


if __name__ == "__main__":
    main()
