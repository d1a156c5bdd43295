"""A replay as text, and as a page with a heat map."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from airflow_drift.core.findings import WORST_FIRST, Status
from airflow_drift.core.formatting import listing, percent, plural
from airflow_drift.core.replays import Replay, ReplayedRun
from airflow_drift.report.explanations import Explanation, explain
from airflow_drift.report.pages import render_page
from airflow_drift.report.text import aligned, printable

# What keeps the output small however long the replay. Each list says that it was cut.
_MOST_REASONS = 3
_MOST_EXPLAINED = 20
_MOST_CELLS = 40_000
_MOST_IN_PAGE = {"cards": 200, "reasons": 8}


@dataclass(frozen=True)
class Column:
    """One period in the heat map."""

    run: ReplayedRun
    reasons: list[Explanation]
    statuses: dict[str | None, Status]
    """Of the features that are flagged. None is the table as a whole."""

    @classmethod
    def of(cls, run: ReplayedRun) -> "Column":
        statuses: dict[str | None, Status] = {}
        for finding in sorted(run.flagged, key=lambda each: -WORST_FIRST.index(each.status)):
            statuses |= dict.fromkeys(
                [finding.feature, *filter(None, [finding.other_feature])], finding.status
            )
        return cls(run, explain(run.flagged), statuses)


@dataclass(frozen=True)
class Card:
    """An incident, or a period that is in none."""

    title: str
    runs: list[ReplayedRun]
    reasons: list[Explanation]
    """Of the first run."""
    features: Sequence[str] = ()

    @property
    def stops(self) -> bool:
        return self.runs[0].verdict in ("block", "error")


def method(replay: Replay) -> str:
    train = replay.period if replay.window == 1 else plural(replay.window, replay.period)
    return f"Each {replay.period} of {replay.time!r} is test, and train is the {train} before it."


def outcome(replay: Replay) -> str:
    verdicts, runs = Counter(run.verdict for run in replay.whole_runs), len(replay.whole_runs)
    if not runs:
        return f"There is no whole {replay.period} to judge yet."
    blocked = f"{verdicts['block']:,} of {plural(runs, replay.period)} ({percent(verdicts['block'] / runs)})"
    if replay.incidents:
        blocked += f" in {plural(len(replay.incidents), 'incident')}"
    text = f"The gate would have blocked {blocked}, and warned on {verdicts['warn']:,}."
    if usual := sum({each.status for each in run.flagged} == {"usual"} for run in replay.whole_runs):
        text += f" In {usual:,} of those, all that moved was usual."
    return f"{text} On {verdicts['error']:,} it would have had no verdict." if verdicts["error"] else text


def render_replay_text(replay: Replay) -> str:
    """The table comes first and the outcome last, where the eye lands."""
    columns = list(map(Column.of, replay.runs))
    stopped = [card for card in _cards(replay, columns) if card.stops]
    reasons = [line for card in stopped[-_MOST_EXPLAINED:] for line in _reasons(card)]
    if len(stopped) > _MOST_EXPLAINED:
        reasons.insert(0, f"The reasons for the last {_MOST_EXPLAINED}; --json has them all:")
    sections = [
        [f"Replay of {replay.source}. {method(replay)}"],
        aligned([[replay.period, "rows", "verdict", "blocked by", "warnings", "usual"], *map(_row, columns)]),
        reasons,
        [*replay.notes, outcome(replay)],
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in sections if lines)


def render_replay_html(replay: Replay) -> str:
    """One self-contained page."""
    columns = list(map(Column.of, replay.runs))
    features = _worst_first(replay.features, columns)
    most = max(_MOST_CELLS // len(columns), 5)
    cards, most_cards = _cards(replay, columns), _MOST_IN_PAGE["cards"]
    stopped = [card for card in cards if card.stops][-most_cards:]
    warned = [card for card in cards if not card.stops][-most_cards:]
    shown = dict(enumerate([*stopped, *warned]))
    return render_page(
        "replay.html",
        replay=replay,
        method=method(replay),
        outcome=outcome(replay),
        columns=columns,
        stopped={number: card for number, card in shown.items() if card.stops},
        warned={number: card for number, card in shown.items() if not card.stops},
        links={
            (run.period, name): number
            for number, card in shown.items()
            for run in card.runs
            for name in (None, *card.features)
        },
        seen={status for column in columns for status in column.statuses.values()},
        features=features[:most],
        left_out=len(features[most:]),
        most=_MOST_IN_PAGE,
    )


def _cards(replay: Replay, columns: Sequence[Column]) -> list[Card]:
    """Earliest first."""
    places = {run.period: place for place, run in enumerate(replay.runs)}
    cards = []
    for each in replay.incidents:
        runs = replay.runs[places[each.first] : places[each.last] + 1]
        own = [
            finding
            for finding in runs[0].flagged
            if finding.status == "block"
            and not {finding.feature or finding.measure, finding.other_feature}.isdisjoint(each.features)
        ]
        span = f"{each.first} to {each.last} ({plural(each.periods, replay.period)})"
        cards.append(Card(span if each.periods > 1 else each.first, runs, explain(own), each.features))
    for column in columns:
        run = column.run
        if column.reasons and (run.verdict != "block" or run.is_partial):
            blocks = [each for each in column.reasons if each.status == "block"]
            cards.append(Card(run.period + " (partial)" * run.is_partial, [run], blocks or column.reasons))
    return sorted(cards, key=lambda card: places[card.runs[0].period])


def _row(column: Column) -> list[str]:
    run = column.run
    statuses = {each.feature or each.findings[0].measure: each.status for each in column.reasons}
    return [
        run.period + " (partial)" * run.is_partial,
        "" if run.test_rows is None else f"{run.test_rows:,}",
        run.verdict,
        listing(run.blocking_features, _MOST_REASONS) if run.verdict == "block" else "",
        listing([name for name in statuses if statuses[name] not in ("block", "usual")], _MOST_REASONS),
        listing([name for name in statuses if statuses[name] == "usual"], _MOST_REASONS),
    ]


def _reasons(card: Card) -> list[str]:
    shown = card.reasons[:_MOST_REASONS]
    lines = [f"{each.feature}: {each.text}" if each.feature else each.text for each in shown]
    if more := len(card.reasons) - len(lines):
        lines.append(f"and {more:,} more")
    return [card.title, *(f"- {line}" for line in lines)]


def _worst_first(features: Sequence[str], columns: Sequence[Column]) -> list[str]:
    counts = Counter(cell for column in columns for cell in column.statuses.items())
    return sorted(features, key=lambda name: [-counts[name, status] for status in WORST_FIRST])
