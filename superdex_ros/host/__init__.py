"""A loop with its state, drivers and recorders: all that the node and the in-process runner share."""

from superdex_ros.host.host import Host

__all__ = ["Host"]
