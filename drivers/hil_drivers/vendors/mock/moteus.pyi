from hil_drivers.mock.joint import MockJoint
from hil_drivers.vendors.mock.shaft import ShaftDrive
from hil_drivers.vendors.preset import Preset

class Moteus(ShaftDrive):
    def __init__(self, joint: MockJoint, settings: Preset, config: dict[str, float]) -> None: ...
    def run(self, words: list[str]) -> str: ...
