"""The `controller` node."""
