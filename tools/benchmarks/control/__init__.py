"""Live targets, hand moves, impedance and hand-guiding, against what a user would do instead."""
