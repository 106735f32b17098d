"""`make bench`: what profd costs, beside perf. See docs/testing.md."""
