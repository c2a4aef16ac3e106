"""Gaze stabilisation: the neck moves the head, and the eyes learn to stay on a target."""
