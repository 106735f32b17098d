"""Readers of what profd prints and stores."""
