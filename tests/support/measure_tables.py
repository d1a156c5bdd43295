"""The parts of the manual that come from the registry."""

import re

from airflow_drift.catalogue import built_in

GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(?=<!-- end -->)", re.DOTALL)
DERIVED = re.compile("^(macro|weighted|estimated)_|_(drop|vs_champion)$")
"""The manual describes these by their pattern."""

HEADINGS = {
    "Tables and columns of any kind": lambda kinds: not kinds,
    "Numbers and levels": lambda kinds: kinds & {"numeric", "categorical"},
    "Times, identifiers, text and vectors": lambda _: True,
}


def regenerated(page):
    parts = {"drift": drift_measures, "model": model_metrics}
    return GENERATED.sub(lambda found: found[1] + parts[found[2]](), page)


def drift_measures():
    tables = dict.fromkeys(HEADINGS, "")
    others = ""
    for measure in built_in("drift").values():
        if measure.warn is None and measure.block is None:
            others += item(measure)
            continue
        heading = next(heading for heading, fits in HEADINGS.items() if fits(set(measure.kinds)))
        tables[heading] += f"| `{measure.name}` | {limits(measure)} | {about(measure)} |\n"
    header = "| Measure | Warn, block | Meaning |\n|---|---|---|\n"
    sections = [f"## {heading}\n\n{header}{rows}" for heading, rows in tables.items()]
    return "\n".join([*sections, f"## With no default limit\n\n{others}"])


def model_metrics():
    metrics = (each for each in built_in("model").values() if each.scope == "performance" and each.limited_in)
    return "".join(item(each) for each in metrics if not DERIVED.search(each.name))


def limits(measure):
    both = ", ".join("none" if at is None else f"{at:g}" for at in (measure.warn, measure.block))
    return f"under {both}" if measure.direction == "below" else both


def item(measure):
    return f"- `{measure.name}`: {about(measure)}\n"


def about(measure):
    """Later paragraphs of its docstring are for contributors."""
    return " ".join(measure.about.split("\n\n")[0].split())
