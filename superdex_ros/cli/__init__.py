"""The `superdex-ros` command."""
