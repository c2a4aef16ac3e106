"""What can go wrong while a device is opened or configured."""


class DeviceError(OSError):
    """A device is absent, silent, of the wrong type or refuses a setting. The message gives the cure."""
