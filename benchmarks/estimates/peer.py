"""Runs in NannyML's environment. Writes its census scores, and its estimates of each chunk, to a folder."""

import json
import sys
import time
from pathlib import Path

import nannyml

if __name__ == "__main__":
    folder, chunk_rows, *metrics = sys.argv[1:]
    known, later, labels = nannyml.load_us_census_ma_employment_data()
    columns = {"employed": "label", "predicted_probability": "score"}
    for name, table in (("known", known), ("later", later.assign(employed=labels["employed"].to_numpy()))):
        table[[*columns, "prediction"]].rename(columns=columns).to_parquet(Path(folder, f"{name}.parquet"))

    started = time.perf_counter()
    estimator = nannyml.CBPE(
        problem_type="classification_binary",
        y_pred_proba="predicted_probability",
        y_pred="prediction",
        y_true="employed",
        metrics=metrics,
        chunk_size=int(chunk_rows),
    )
    result = estimator.fit(known).estimate(later)
    seconds = time.perf_counter() - started
    chunks = result.filter(period="analysis").to_df()
    estimates = {name: chunks[name, "value"].tolist() for name in metrics}
    Path(folder, "nannyml.json").write_text(json.dumps({"seconds": seconds, "estimates": estimates}))
