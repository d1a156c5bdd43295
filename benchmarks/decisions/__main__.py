"""Print how often the default policy is right on simulated tables, beside the peers that are installed."""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from airflow_drift import compare
from benchmarks import peers
from benchmarks.decisions import columns, joint
from benchmarks.decisions.coverage import print_coverage
from benchmarks.decisions.scenarios import CLEAN, FAULTS, HARMLESS, caught

GROUPS = {
    "clean": (CLEAN, HARMLESS),
    "values": FAULTS,
    "columns": columns.FAULTS,
    "rows": joint.FAULTS,
    "controls": (*columns.CONTROLS, *joint.CONTROLS),
}
CASES = {case.title: case for group in GROUPS.values() for case in group}
MANY_ROWS = 20_000


def our_run(title, size, run):
    case = CASES[title]
    report = compare(*case.tables(size, run), policy=case.policy)
    return report.verdict, caught(case, report), bool(set(report.blocking_features) - set(case.culprits))


def ours(pool, case, size, runs):
    verdicts, named, innocent = zip(*pool.map(partial(our_run, case.title, size), range(runs)), strict=True)
    if not case.culprits:
        return f"blocks {verdicts.count('block') / runs:.0%}, warns {verdicts.count('warn') / runs:.0%}"
    return _catch_rate(case, named) + (
        f"; blocks another in {sum(innocent) / runs:.0%}" if any(innocent) else ""
    )


def _catch_rate(case, named):
    counts = Counter(name for names in named for name in names)
    rates = {name: counts[name] / len(named) for name in case.culprits}
    mean, worst = sum(rates.values()) / len(rates), min(rates, key=rates.get)
    return f"{mean:.0%}" + (
        f" ({worst.removesuffix('_0')} {rates[worst]:.0%})" if rates[worst] < mean else ""
    )


def peer_flags(peer, runs, titles):
    """For each case at its smallest size, what is flagged in each run, or None where the peer raised."""
    jobs = [(CASES[title], min(CASES[title].sizes)) for title in titles]
    with tempfile.TemporaryDirectory() as folder:
        pairs = []
        for case, size in jobs:
            for run in range(runs):
                pairs.append([f"{folder}/{len(pairs)}-{side}.parquet" for side in ("train", "test")])
                for table, path in zip(case.tables(size, run), pairs[-1], strict=True):
                    table.to_parquet(path, index=False)
                pairs[-1].append(case.policy.get("target"))
        command = [peers.python_for(peer), "-P", Path(__file__).with_name("peer.py"), peer]
        done = subprocess.run(
            command,
            input=json.dumps(pairs),
            env=peers.environment(),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    flags = json.loads(done.stdout.splitlines()[-1])
    return {(case.title, size): flags[at * runs : (at + 1) * runs] for at, (case, size) in enumerate(jobs)}


def theirs(case, flags):
    if flags is None:
        return "not run"
    if None in flags:
        return "raises"
    return _catch_rate(case, flags) if case.culprits else f"flags {sum(map(bool, flags)) / len(flags):.0%}"


def cells_of(pool, case, size, runs, flags):
    runs = 2 if size[0] > MANY_ROWS else runs * (2 if case is CLEAN else 1)
    rows = f"{size[0]:,}" if size[0] == size[1] else f"{size[0]:,} and {size[1]:,}"
    others = [theirs(case, found.get((case.title, size))) for found in flags]
    return [case.title, rows, str(runs), ours(pool, case, size, runs), *others]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.decisions", description=__doc__)
    parser.add_argument("--runs", type=int, default=60, help="for each row; clean tables get twice as many")
    parser.add_argument("--peer-runs", type=int, default=1, help="0 leaves the peers out")
    parser.add_argument("--only", nargs="+", choices=(parts := [*GROUPS, "coverage"]), default=parts)
    parser.add_argument("--smallest", action="store_true", help="run each case at its smallest size only")
    arguments = parser.parse_args()
    cases = [case for name in arguments.only for case in GROUPS.get(name, ())]
    installed = [
        peer for peer in ("evidently", "deepchecks") if arguments.peer_runs and peers.python_for(peer)
    ]
    with ProcessPoolExecutor() as pool:
        ask = partial(peer_flags, runs=arguments.peer_runs, titles=[case.title for case in cases])
        flags = list(pool.map(ask, installed))
        print("| " + " | ".join(["Case", "Rows", "Runs", "airflow-drift", *map(str.title, installed)]) + " |")
        print("|---" * (4 + len(installed)) + "|")
        for case in cases:
            for size in [min(case.sizes)] if arguments.smallest else case.sizes:
                print("| " + " | ".join(cells_of(pool, case, size, arguments.runs, flags)) + " |", flush=True)
    if "coverage" in arguments.only:
        print()
        print_coverage()


if __name__ == "__main__":
    main()
