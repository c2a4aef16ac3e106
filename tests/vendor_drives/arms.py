"""The desk arm with other drives, and ways to watch what is on its bus."""

import uuid
from contextlib import contextmanager

import can
from rig_samples import edited, served

WATCHDOG_S = 0.06  # As the desk arm's own drives have it.
PRESETS = {
    "odrive": {"gear_ratio": -6, "watchdog_s": WATCHDOG_S},
    "moteus": {},
    "cubemars": {"model": "AK80-9", "watchdog_s": WATCHDOG_S},
    "mini-cheetah": {"watchdog_s": WATCHDOG_S},
    "damiao": {"model": "DM4340"},
    "robstride": {"model": "RS02"},
}
# For a loop on the real clock, behind the threads of a virtual bus, on a busy computer.
PATIENT = {"guard": {"feedback_timeout_s": 0.5, "watchdog_s": 0.6}, "rate_hz": 200}


def arm_with(drive, link=(), nodes=(1, 2, 3), brakes=False, **changes):
    """`drive` is a table, or a preset's name."""
    drive = {"profile": drive, **PRESETS[drive]} if isinstance(drive, str) else drive

    def replace_drives(data):
        data["joint_defaults"]["holds_when_disabled"] = brakes
        data["joint_defaults"]["drive"] = {"link": "motors", **drive}
        data["links"]["motors"] |= {"data_bitrate": 5_000_000} if drive["profile"] == "moteus" else {}
        data["links"]["motors"] |= dict(link)
        for joint, node in zip(data["joints"], nodes, strict=True):
            joint["drive"] = {"node": node}
        data.update({"guard": {"watchdog_s": WATCHDOG_S}} | changes)

    return edited("desk_arm", replace_drives)


def preset(name, **keys):
    return {"profile": name, **PRESETS[name], **keys}


def virtual_link():
    return {"interface": "virtual", "channel": uuid.uuid4().hex}


@contextmanager
def on_a_wire(drive):
    """The mock on a virtual bus. Yields the link's table, a port of the bus, and the mock's state."""
    link = virtual_link()
    with can.Bus(link["channel"], "virtual") as port, served(arm_with(drive, link)) as shared:
        yield link, port, shared


def heard(port):
    return list(iter(lambda: port.recv(0), None))
