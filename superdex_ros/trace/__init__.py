"""Recording what the loop did, and reading it back: `load_trace(path)` gives numpy arrays."""

from superdex_ros.trace.reader import Trace, load_trace

__all__ = ["Trace", "load_trace"]
