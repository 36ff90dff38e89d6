"""From an input to a motion, and from the motion to the reference that the controllers follow."""
