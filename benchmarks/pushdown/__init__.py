"""Push-down against streaming, on generated tables: ``python -m benchmarks.pushdown``."""
