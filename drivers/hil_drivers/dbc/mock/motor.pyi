from hil_drivers.canbus.message import Traffic
from hil_drivers.canbus.mock.drive import MockDrive
from hil_drivers.dbc.settings import DbcSettings
from hil_drivers.mock.joint import MockJoint

class Motor(MockDrive):
    def __init__(self, joint: MockJoint, settings: DbcSettings, traffic: Traffic) -> None: ...
