"""The nodes through which a script, a rig or the command line reaches a controller or a robot."""
