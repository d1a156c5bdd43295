"""How quickly a large history answers, on PostgreSQL. Run it with `python -m benchmarks.history`."""
