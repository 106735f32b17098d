"""The section `host` of the benchmark: one target with hundreds of services."""
