"""From recordings of a robot to its `hil.Dynamics`, and from that to a URDF."""
