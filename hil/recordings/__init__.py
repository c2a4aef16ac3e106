"""Reads a robot's times, positions and torques from the files in which people record them."""

from hil.recordings.reading import JointRecording, read_joint_recording, recorded_joints

__all__ = ["JointRecording", "read_joint_recording", "recorded_joints"]
