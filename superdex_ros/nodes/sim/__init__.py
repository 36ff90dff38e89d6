"""The `sim` node."""
