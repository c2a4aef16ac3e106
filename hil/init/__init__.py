"""From a robot's model file to a rig that runs (docs/init.md)."""

from hil.init.rig import WrittenRig, init_rig

__all__ = ["WrittenRig", "init_rig"]
