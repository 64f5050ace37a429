"""Run with `scripts/benchmark`. docs/performance.md gives the method and the figures."""
