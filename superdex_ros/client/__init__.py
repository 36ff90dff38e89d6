"""`Arm`, the one interface to a loop in this process or in a running node, with its goal handles and observations."""
