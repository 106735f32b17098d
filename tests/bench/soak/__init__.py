"""`make soak`: a daemon in many troubles at once. See docs/performance.md."""
