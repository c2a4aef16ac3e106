"""Drives with a maker's own frames, which a DBC file describes."""
