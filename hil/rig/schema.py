"""The rig file's keys, their legal values, and the checks between them."""

from collections import Counter
from typing import Annotated, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, StrictBool, model_validator

from hil.rig.mock_schema import MockJoint, MockSettings
from hil.rig.sensor_schema import Gyro, Imu, Sensor, Vision
from hil.rig.task_schema import LearnerSettings, SweepTask, TaskSettings
from hil_drivers.canbus.plan import LinkPlan, plan_link
from hil_drivers.canbus.settings import DbcDrive, DriveSettings, LinkSettings, SpoolDrive
from hil_drivers.settings import MOCK, Name, PathBesideRig, RigPath, Settings

FORMAT = 1
MAX_JOINTS = 128
MAX_SENSORS = 16
MIN_RATE_HZ, MAX_RATE_HZ = 50, 10_000

LinkName = Annotated[str, Field(max_length=32, pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$")]
Share = Annotated[float, Field(gt=0, le=1)]
Timeout = Annotated[float, Field(gt=0, le=5)]
SensorKind = TypeVar("SensorKind", Gyro, Imu, Vision)

# The struct in hil/core/limits.pxd.
LIMITS_DTYPE = np.dtype(
    [(name, float) for name in ("position_low", "position_high", "speed", "torque", "torque_rate")]
    + [("following_error", float), ("holds_when_disabled", np.intc), ("reports_torque", np.intc)],
    align=True,
)


class Joint(Settings):
    """A hinge is in rad and N·m, a slide in m and N."""

    name: Name
    kind: Literal["hinge", "slide"] = "hinge"
    position_limits: tuple[float, float]
    speed_limit: PositiveFloat
    torque_limit: PositiveFloat
    torque_rate_limit: PositiveFloat | None = None  # From zero to the limit in 20 ms, if left out.
    following_error_limit: PositiveFloat | None = None  # A third of the range, if left out.
    home: float | None = None  # The middle of the range, if left out.
    kp: NonNegativeFloat
    kd: NonNegativeFloat
    holds_when_disabled: StrictBool  # A valve blocks it, a brake closes, or gravity does not move it.
    drive: DriveSettings
    mock: MockJoint = Field(default_factory=MockJoint)

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        low, high = self.position_limits
        if low >= high:
            raise ValueError("position_limits must be [lowest, highest]")
        if not low <= self.home_position <= high:
            raise ValueError("home must lie within position_limits")
        if isinstance(self.drive, SpoolDrive) and self.mock.actuator == "electric":
            raise ValueError("a spool drive needs a hydraulic actuator; remove mock.actuator")
        return self

    @property
    def middle(self) -> float:
        return sum(self.position_limits) / 2

    @property
    def span(self) -> float:
        return self.position_limits[1] - self.position_limits[0]

    @property
    def home_position(self) -> float:
        return self.middle if self.home is None else self.home

    @property
    def is_hydraulic(self) -> bool:
        by_profile = "hydraulic" if self.drive.profile.startswith("cia408") else "electric"
        return (self.mock.actuator or by_profile) == "hydraulic"

    @property
    def reports_torque(self) -> bool:
        if isinstance(self.drive, DbcDrive):
            return "torque" in self.drive.signals
        return isinstance(self.drive, SpoolDrive) or self.drive.reports_torque


class GuardSettings(Settings):
    feedback_timeout_s: Timeout = 0.04
    watchdog_s: Timeout = 0.05  # In the drives, for when the host dies.
    learned_share: Share = 0.8
    fade_s: Annotated[float, Field(ge=0.05, le=60)] = 0.5
    divergence_timeout_s: Timeout = 0.1
    mismatch_share: Share = 0.3
    mismatch_timeout_s: Timeout = 0.05
    breakaway_share: Share = 0.1
    velocity_filter_s: Annotated[float, Field(ge=0, le=0.1)] = 0.002

    @model_validator(mode="after")
    def _host_notices_first(self) -> Self:
        if self.watchdog_s < self.feedback_timeout_s:
            raise ValueError("watchdog_s must be at least feedback_timeout_s")
        return self


class LoopSettings(Settings):
    priority: Annotated[int, Field(ge=0, le=99)] = 80  # 0 asks for no real-time scheduling.
    cpu: NonNegativeInt | None = None
    spin_s: Annotated[float, Field(ge=0, le=0.001)] = 0.00025
    hold_idle_states: bool = True

    def spin_at(self, rate_hz: float) -> float:
        """Never more than half a period, which leaves the CPU to others and stays clear of throttling."""
        return min(self.spin_s, 0.5 / rate_hz)

    @property
    def mock_priority(self) -> int:
        return max(self.priority - 10, 0)


class HeadSettings(Settings):
    """Which joints are the neck and the eyes, for calibration and the gaze task."""

    neck: tuple[str, str, str] = ("neck_tilt", "neck_swing", "neck_pan")
    eyes: Annotated[
        tuple[tuple[str, str], ...], Field(max_length=2)
    ] = ()  # Pan and tilt, the left eye first.


class Rig(Settings):
    format: Literal[1]
    name: Name = "rig"
    rate_hz: Annotated[float, Field(ge=MIN_RATE_HZ, le=MAX_RATE_HZ)] = 480.0
    model: RigPath | None = None
    hand: str | None = None  # A site or body of the model. The last joint's link, if left out.
    links: dict[LinkName, LinkSettings]
    joints: Annotated[tuple[Joint, ...], Field(min_length=1, max_length=MAX_JOINTS)]
    sensors: Annotated[tuple[Sensor, ...], Field(max_length=MAX_SENSORS)] = ()
    head: HeadSettings = Field(default_factory=HeadSettings)
    calibration: PathBesideRig | None = None  # It need not exist until `hil calibrate` has written it.
    task: TaskSettings = Field(default_factory=SweepTask)
    learner: LearnerSettings = Field(default_factory=LearnerSettings)
    guard: GuardSettings = Field(default_factory=GuardSettings)
    loop: LoopSettings = Field(default_factory=LoopSettings)
    mock: MockSettings = Field(default_factory=MockSettings)

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        for name, count in Counter(self.device_names).items():
            if count > 1:
                raise ValueError(
                    f"the name {name!r} is used twice; joints, links and sensors each need their own"
                )
        for joint in self.joints:
            if joint.drive.link not in self.links:
                raise ValueError(f"joints.{joint.name}.drive.link: choose one of {', '.join(self.links)}")
        if len(set(self._mocked)) > 1:
            raise ValueError(
                "links: some are mocks and some are real; links and sensors must be all one or all the other"
            )
        wires = Counter((link.interface, link.channel) for link in self.links.values())
        if not self.is_mock and max(wires.values()) > 1:
            raise ValueError("links: two of them name the same channel; put their joints on one link")
        if self.guard.feedback_timeout_s * self.rate_hz < 3:
            raise ValueError(f"guard.feedback_timeout_s: give it three periods, {3 / self.rate_hz:.3g} s")
        for plan in self.plans():
            self._check_drives(plan)
        return self

    def _check_drives(self, plan: LinkPlan) -> None:
        for joint in (joint for joint in self.joints if joint.drive.link == plan.name):
            traffic, drive = plan.traffic[joint.name], joint.drive
            torque = traffic.field("torque" if isinstance(drive, SpoolDrive) else "setpoint")
            for key, field, (low, high) in (
                ("position_limits", traffic.field("position"), joint.position_limits),
                ("torque_limit", torque, (-joint.torque_limit, joint.torque_limit)),
            ):
                wraps = key == "position_limits" and drive.encoder_period
                if (
                    field
                    and not wraps
                    and not field.value_range[0] <= low < high <= field.value_range[1] + 1e-9
                ):
                    raise ValueError(
                        f"joints.{joint.name}.{key}: the drive's frames reach only from {field.value_range[0]:.4g} "
                        f"to {field.value_range[1]:.4g}; narrow the limit or correct the drive's scale"
                    )
            if drive.encoder_period and drive.encoder_period <= joint.span:
                raise ValueError(
                    f"joints.{joint.name}.drive.encoder_period: the count wraps within position_limits, "
                    "so the position at start-up would be ambiguous"
                )

    @property
    def _mocked(self) -> list[bool]:
        return [link.interface == MOCK for link in self.links.values()] + [s.is_mock for s in self.sensors]

    @property
    def is_mock(self) -> bool:
        return all(self._mocked)

    @property
    def joint_names(self) -> list[str]:
        return [joint.name for joint in self.joints]

    @property
    def units(self) -> dict[str, str]:
        return {joint.name: "m" if joint.kind == "slide" else "rad" for joint in self.joints}

    @property
    def device_names(self) -> list[str]:
        return ["host", *self.joint_names, *self.links, *(sensor.name for sensor in self.sensors)]

    @property
    def home(self) -> NDArray[np.float64]:
        return np.array([joint.home_position for joint in self.joints])

    def sensor(self, kind: type[SensorKind]) -> SensorKind:
        """The first of this kind."""
        for sensor in self.sensors:
            if isinstance(sensor, kind):
                return sensor
        raise ValueError(f'sensors: this needs one with kind = "{kind.__name__.lower()}"; add it')

    def neck_joints(self) -> list[int]:
        return self._find_joints("neck", self.head.neck)

    def eye_joints(self) -> list[int]:
        if not self.head.eyes:
            raise ValueError("head.eyes: missing; name the pan and the tilt joint of each eye")
        return self._find_joints("eyes", tuple(name for eye in self.head.eyes for name in eye))

    def _find_joints(self, key: str, names: tuple[str, ...]) -> list[int]:
        hinges = [joint.name for joint in self.joints if joint.kind == "hinge"]
        named = [name for part in (self.head.neck, *self.head.eyes) for name in part]
        for name in names:
            if name not in hinges or named.count(name) > 1:
                raise ValueError(
                    f"head.{key}: {name!r} must be one of this rig's hinges, named once: {', '.join(hinges)}"
                )
        return [self.joint_names.index(name) for name in names]

    def plans(self) -> list[LinkPlan]:
        """One for each link that has joints."""
        drives = {name: {j.name: j.drive for j in self.joints if j.drive.link == name} for name in self.links}
        return [plan_link(name, self.links[name], on, self.rate_hz) for name, on in drives.items() if on]

    def limits(self) -> NDArray[np.void]:
        return np.array(
            [
                (
                    *joint.position_limits,
                    joint.speed_limit,
                    joint.torque_limit,
                    joint.torque_rate_limit or joint.torque_limit / 0.02,
                    joint.following_error_limit or joint.span / 3,
                    joint.holds_when_disabled,
                    joint.reports_torque,
                )
                for joint in self.joints
            ],
            LIMITS_DTYPE,
        )

    def nominal(self) -> Self:
        """The same rig with the model that the controller believes in."""
        return self.model_copy(update={"model": self.learner.model or self.model})

    def mocked(self) -> Self:
        """The same rig with the mock in place of every device."""
        links = {name: link.model_copy(update={"interface": MOCK}) for name, link in self.links.items()}
        return self.model_copy(update={"links": links, "sensors": tuple(s.mocked() for s in self.sensors)})
