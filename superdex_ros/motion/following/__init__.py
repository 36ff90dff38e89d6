"""Motions that keep to the pace of their sender: streams of goals, twists and timed trajectories."""
