from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.dbc.settings import DbcSettings
from hil_drivers.joints import Joints

class DbcDriver(CanDriver):
    def __init__(self, joints: Joints, settings: DbcSettings, plan: DrivePlan) -> None: ...
