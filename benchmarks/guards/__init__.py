"""The guards on public skills. See "The guards" in docs/benchmarks.md."""
