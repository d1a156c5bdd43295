"""Time and peak memory of whole processes: ours, the peers' and a bare COPY. See docs/benchmarks.md."""
