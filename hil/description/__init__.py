"""Reads robot descriptions as they are published, in URDF, xacro or MJCF, into MuJoCo models."""
