"""Stops real programs at random moments, and holds profd's stack for each stop against one that was
found without profd. docs/testing.md has the method."""
