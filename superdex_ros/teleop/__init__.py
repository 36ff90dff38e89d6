"""Jogging an arm from a keyboard or a gamepad. Both make twists, which lapse unless they are repeated."""
