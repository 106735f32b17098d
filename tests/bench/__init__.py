"""`make bench`: what profd costs, beside perf. See docs/testing.md."""

from harness.host.keeper import keep

keep()  # Here, since each section is also a program.
