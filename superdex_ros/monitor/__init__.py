"""The rqt plugin: `model` has its logic, `widget` draws it, and `link` connects it to ROS."""
