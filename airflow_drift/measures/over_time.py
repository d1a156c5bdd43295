"""The findings that only a run's past can give. The gate makes them; here they are described."""

from functools import partial

from airflow_drift.core.descriptions import FACT, Display, Measure
from airflow_drift.core.findings import BROKEN_PERIOD, CREEP

_of_table = partial(Measure, scope="table", limited_in="thresholds", needs="past", rank=1)
_fact = partial(_of_table, block=1, largest=1, display=FACT)


past_periods = _of_table(
    name="past_periods",
    about="How many past periods the run was judged against, and where they came from.",
    limited_in=None,
    needs=None,
    display=Display(is_note=True),
    rank=0,
)
volume = _of_table(
    name="volume",
    about="Test's rows over those of the usual recent period, judged either way.",
    warn=1.4,
    block=1.7,
    unchanged=1,
    is_breakage=bool,
    display=FACT,
)
wrong_dates = _fact(
    name="wrong_dates",
    about="1 if test lies wholly before the last good run's rows, or far ahead of its own data time.",
    is_breakage=bool,
)
cut_short = _fact(
    name="cut_short", about="1 if test's last period ends early, as no past one did.", is_breakage=bool
)
old_rows = _of_table(
    name="old_rows",
    about="The share of test's rows that recent runs had too, beyond what runs usually share.",
    warn=0.2,
    block=0.5,
    largest=1,
)
id_jump = _fact(
    name="id_jump",
    about="1 if whole-number ids leave the course that they have kept from period to period.",
    kinds=["identifier"],
    limited_in="features",
    rank=7,
)
broken_period = _fact(
    name=BROKEN_PERIOD,
    about="Train has a period that is not good. It blocks if test is like it, or if that period was blocked.",
    limited_in="features",
    needs=None,
    rank=6,
)
creep = _of_table(
    name=CREEP,
    about="How far a feature is from its anchor, where 1 is the limit. Only what no trend excuses blocks.",
    warn=1,
    block=1,
    limited_in="features",
    needs=None,
    rank=60,
    display=Display(limit_text="{size} times what may build up"),
)
