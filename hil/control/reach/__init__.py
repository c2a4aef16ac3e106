"""Reaching: target → hand velocity → joint velocities → servo (docs/reaching.md)."""
