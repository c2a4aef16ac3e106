"""Measures how late the loop wakes, beside cyclictest and plain Python."""
