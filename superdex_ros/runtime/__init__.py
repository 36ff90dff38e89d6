"""What surrounds the loop in a node and in a rig alike: state intake, outputs, activation and pacing, with no ROS."""
