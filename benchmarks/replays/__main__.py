"""Print how often the gate, with no policy, blocks real periods, and how often it names a planted fault."""

import argparse
from contextlib import ExitStack

from benchmarks.replays import tools
from benchmarks.replays.cases import cases, definitions

OURS, WINDOW = "airflow-drift", "with a window"


def share(hits):
    return f"{sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.0%})"


def blocks(case, answer):
    return bool(answer.blamed)


def names(case, answer):
    return answer.names(case.culprits)


def print_table(title, tool_names, rows):
    """Each row is a heading, the results that it counts, and what counts as a hit."""
    print(f"\n| {' | '.join([title, *tool_names])} |\n" + "|---" * (1 + len(tool_names)) + "|")
    for heading, results, is_hit in rows:
        if results:
            cells = (share([is_hit(case, said[tool]) for case, said in results]) for tool in tool_names)
            print(f"| {' | '.join([heading, *cells])} |")


def print_results(results, tool_names):
    if untouched := [each for each in results if not each[0].fault]:
        rows = [
            (replay, [each for each in untouched if each[0].replay == replay], blocks)
            for replay in definitions()["REPLAYS"]
        ]
        print_table("Untouched periods blocked", tool_names, [*rows, ("All", untouched, blocks)])
    if planted := [each for each in results if each[0].fault]:
        rows = [
            (fault, [each for each in planted if each[0].fault == fault], names)
            for fault in definitions()["FAULTS"]
        ]
        rows += [("All", planted, names), ("Blocked, whether or not named", planted, blocks)]
        print_table("Faults blocked and named", tool_names, rows)
    for tool in tool_names:
        if raised := sum(said[tool].raised for _, said in results):
            print(
                f"\n{tool} raised an error in {raised} of {len(results)} cases, which count as not blocked."
            )


def print_agreement(results):
    differing = [
        (case, said) for case, said in results if bool(said[OURS].blamed) != bool(said[WINDOW].blamed)
    ]
    print(f"\nA window blocks just as its rows do in {len(results) - len(differing)} of {len(results)}.")
    for case, said in differing:
        blocking = OURS if said[OURS].blamed else WINDOW
        print(f"{case.key}: only {blocking} blocks", *said[blocking].reasons, sep="\n    ")


def print_if_wrong(case, tool, answer):
    if not names(case, answer) if case.fault else blocks(case, answer):
        what = f"misses {', '.join(sorted(case.culprits)) or 'it'}" if case.fault else "blocks"
        print(f"{case.key}: {tool} {what}", *answer.reasons, sep="\n    ", flush=True)


def parse_arguments():
    replays, faults = definitions()["REPLAYS"], definitions()["FAULTS"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replays", description=__doc__)
    add = parser.add_argument
    add("--untouched", action="store_true", help="plant no faults")
    add("--stride", type=int, default=1, metavar="N", help="take every Nth period")
    add(
        "--replay",
        default="",
        metavar="TEXT",
        help=f"only those with this in their name: {', '.join(replays)}",
    )
    add("--fault", metavar="TEXT", help="only the faults with this in their name, and no untouched period")
    add("--seed", type=int, default=0, help="another seed plants in other periods and columns")
    add("--list", action="store_true", help="show each false block with its reasons, and each missed fault")
    add("--peer", action="append", default=[], choices=tools.PEERS, help="add its column; may be repeated")
    add("--window", action="store_true", help="add a column for train kept as a Baseline's window")
    add("--only-peers", action="store_true", help="leave our own column out")
    arguments = parser.parse_args()
    arguments.replays = [name for name in replays if arguments.replay in name]
    arguments.faults = [name for name in faults if (arguments.fault or "") in name]
    if not arguments.replays or not arguments.faults:
        parser.error(
            f"Nothing has that name. Choose from: {', '.join(faults if arguments.replays else replays)}."
        )
    if arguments.stride < 1:
        parser.error("--stride must be at least 1.")
    return arguments


def main():
    arguments = parse_arguments()
    faults = [] if arguments.untouched else arguments.faults
    results = []
    with ExitStack() as stack:
        askers = {} if arguments.only_peers else {OURS: tools.ours}
        askers |= {WINDOW: tools.from_window} if arguments.window else {}
        askers |= {tools.PEERS[name]: stack.enter_context(tools.peer(name)) for name in arguments.peer}
        for case in cases(arguments.replays, faults, arguments.stride, arguments.seed):
            if arguments.fault and not case.fault:
                continue
            said = {tool: ask(case) for tool, ask in askers.items()}
            results.append((case, said))
            if arguments.list:
                for tool, answer in said.items():
                    print_if_wrong(case, tool, answer)
    print_results(results, list(askers))
    if {OURS, WINDOW} <= askers.keys():
        print_agreement(results)


if __name__ == "__main__":
    main()
