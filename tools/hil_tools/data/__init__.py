"""Reads a recording from a file and picks its input and output columns."""

from hil_tools.data.recording import Recording, read_recording

__all__ = ["Recording", "read_recording"]
