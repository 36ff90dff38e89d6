"""The `policy` node."""
