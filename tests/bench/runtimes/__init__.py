"""What is measured of the runtimes that have a walker."""
