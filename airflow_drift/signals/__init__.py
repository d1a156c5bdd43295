"""What a period is reduced to, so that it can be set beside the others. One module a family."""

from airflow_drift.signals import levels, numbers, shares
from airflow_drift.signals.signal import Signal

OF_COLUMNS: tuple[Signal, ...] = (*shares.SIGNALS, *numbers.SIGNALS, *levels.SIGNALS)
