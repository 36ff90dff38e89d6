"""The lifecycle nodes, and the nodes through which a client sees them. They convert messages and own timers."""
