"""Drives with a maker's own frames, as a DBC file or a preset describes them."""
