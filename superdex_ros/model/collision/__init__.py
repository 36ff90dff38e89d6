"""The shapes of the robot and of its obstacles, and the distances between them."""
