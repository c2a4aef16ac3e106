"""The rig file: one description of a robot, for the mock and for the real thing."""
