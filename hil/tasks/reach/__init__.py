"""Reaching: the hand follows targets in its own coordinates, by learned or analytic inverse kinematics."""
