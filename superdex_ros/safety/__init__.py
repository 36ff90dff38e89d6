"""Faults, guards, the limits on commands, and the stop plan."""
