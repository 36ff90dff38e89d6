"""From an action or a goal message to the goal, and from the goal to the reference."""
