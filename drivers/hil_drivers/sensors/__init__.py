"""Devices that only talk, each behind one descriptor. Each kind has a folder."""
