"""The rig file's keys, and the checks between its tables. Links, drives, sensors and tasks bring their own."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    SerializeAsAny,
    StrictBool,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticKnownError

from hil.core.axes import Axes
from hil.core.limits import LIMITS_DTYPE
from hil.core.settings import MAX_RATE_HZ, MIN_RATE_HZ, GuardSettings, LoopSettings
from hil.description.source import ModelFile, Transmission
from hil.head.settings import HeadSettings
from hil.tasks.learner import LearnerSettings
from hil.tasks.task import TASKS, TaskSettings
from hil_drivers.links import DRIVES, LINKS, DrivenJoint, DriveSettings, LinkPlan, LinkSettings
from hil_drivers.sensors.settings import SENSORS, SensorSettings
from hil_drivers.settings import MOCK, Name, PathBesideRig, RigPath, Settings, SignalName

FORMAT = 2
MAX_JOINTS = 128  # Their signals then still fit in the table.
MAX_SENSORS = 16
# Quick enough to brake with, and ten cycles at the usual rate, so that one bad command is small.
TORQUE_RISE_S = 0.02
# A joint may be off by one part in so many of its range. Low gains need much room, and a drive's own stiff loop
# pushes with all its torque long before that.
FOLLOWING_PARTS, SERVO_FOLLOWING_PARTS = 3, 20

AnyLink = Annotated[SerializeAsAny[LinkSettings], BeforeValidator(LINKS.parse)]
AnyDrive = Annotated[SerializeAsAny[DriveSettings], BeforeValidator(DRIVES.parse)]
AnySensor = Annotated[SerializeAsAny[SensorSettings], BeforeValidator(SENSORS.parse)]
AnyTask = Annotated[SerializeAsAny[TaskSettings], BeforeValidator(TASKS.parse)]


def merged(base: Any, changes: Any) -> Any:
    """A table with another's keys laid over it, at every depth."""
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return changes
    return {**base, **{key: merged(base.get(key), value) for key, value in changes.items()}}


def _gain(value: object, info: ValidationInfo) -> object:
    """A drive that takes positions has gains of its own, and the host's are zero whatever the rig says."""
    if "drive" not in info.data or info.data["drive"].takes_position:
        return 0.0
    if value is None:
        raise PydanticKnownError("missing")
    return value


def _floor(value: object) -> object:
    if value not in ("auto", "none") and not (type(value) in (int, float) and abs(value) < 1e6):  # type: ignore[arg-type]
        raise ValueError("give the floor's height in the model's frame, in m, or \"none\"")
    return value


Gain = Annotated[NonNegativeFloat, BeforeValidator(_gain), Field(default=None, validate_default=True)]
TransmissionValue = Annotated[float, Field(ge=0, le=1e9)] | None


class Joint(Settings):
    """A hinge is in rad and N·m, a slide in m and N."""

    name: Name
    kind: Literal["hinge", "slide"] = "hinge"
    position_limits: tuple[float, float]
    speed_limit: PositiveFloat
    torque_limit: PositiveFloat
    torque_rate_limit: PositiveFloat | None = None  # From zero to the limit in TORQUE_RISE_S, if left out.
    following_error_limit: PositiveFloat | None = None  # A share of the range, if left out.
    home: float | None = None  # The middle of the range, if left out.
    holds_when_disabled: StrictBool  # A valve blocks it, a brake closes, or gravity does not move it.
    # As felt at the joint. Each is the model file's, if left out.
    rotor_inertia: TransmissionValue = None
    dry_friction: TransmissionValue = None
    viscous_friction: TransmissionValue = None
    drive: AnyDrive
    kp: Gain
    kd: Gain
    mock: dict[str, Any] = Field(default_factory=dict)  # Only the mock reads it.

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        low, high = self.position_limits
        if low >= high:
            raise ValueError("position_limits must be [lowest, highest]")
        if not low <= self.home_position <= high:
            raise ValueError("home must lie within position_limits")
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


class Rig(Settings):
    """A robot and what it is to do, as `hil.load_rig` reads it. It never changes.

    docs/rig-file.md has each key's meaning, unit and default.

    Attributes
    ----------
    name, rate_hz, model, hand, floor_m, calibration
        The file's top-level keys. Paths are absolute.
    links, joints, sensors, head, task, learner, guard, loop
        Its tables, each with its keys as attributes.
    joint_names : list of str
        In the order in which every array lists the joints.
    home : ndarray of shape (n_joints,)
        In rad for a hinge and m for a slide.
    is_mock : bool
        Whether the mock stands in for its devices. `mocked()` gives a copy for which it does.
    """

    format: Literal[2]
    name: Name = "rig"
    rate_hz: Annotated[float, Field(ge=MIN_RATE_HZ, le=MAX_RATE_HZ)] = 480.0
    model: RigPath | None = None
    hand: str | None = None  # A site or body of the model. The last joint's link, if left out.
    floor_m: Annotated[float | Literal["auto", "none"], BeforeValidator(_floor)] = "auto"
    links: dict[SignalName, AnyLink]
    joints: Annotated[tuple[Joint, ...], Field(min_length=1, max_length=MAX_JOINTS)]
    sensors: Annotated[tuple[AnySensor, ...], Field(max_length=MAX_SENSORS)] = ()
    head: HeadSettings = Field(default_factory=HeadSettings)
    calibration: PathBesideRig | None = None  # It need not exist until `hil calibrate` has written it.
    task: AnyTask = Field(default_factory=lambda: TASKS["sweep"](kind="sweep"))
    learner: LearnerSettings = Field(default_factory=LearnerSettings)
    guard: GuardSettings = Field(default_factory=GuardSettings)
    loop: LoopSettings = Field(default_factory=LoopSettings)
    mock: dict[str, Any] = Field(default_factory=dict)  # Only the mock reads it.

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for name, count in Counter(self.device_names).items():
            if count > 1:
                raise ValueError(
                    f"the name {name!r} is used twice; joints, links and sensors each need their own"
                )
        for joint in self.joints:
            self._check_link_of(joint)
        if len(set(self._mocked)) > 1:
            raise ValueError(
                "links: some are mocks and some are real; links and sensors must be all one or all the other"
            )
        if not self.is_mock and len({link.address for link in self.links.values()}) < len(self.links):
            raise ValueError("links: two of them name the same channel; put their joints on one link")
        if self.guard.feedback_timeout_s * self.rate_hz < 3:
            raise ValueError(f"guard.feedback_timeout_s: give it three periods, {3 / self.rate_hz:.3g} s")
        for plan in self.plans():
            plan.check()
        return self

    def _check_link_of(self, joint: Joint) -> None:
        drive, key = joint.drive, f"joints.{joint.name}.drive.link"
        if drive.link not in self.links:
            raise ValueError(f"{key}: choose one of {', '.join(self.links)}")
        if (kind := self.links[drive.link].kind) != drive.link_kind:
            raise ValueError(
                f"{key}: the profile {drive.profile} needs a link of the kind {drive.link_kind!r}, "
                f"and {drive.link} is {kind!r}"
            )

    @property
    def _mocked(self) -> list[bool]:
        return [port.is_mock for port in (*self.links.values(), *self.sensors)]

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

    @property
    def axes(self) -> Axes:
        return Axes(self.units, self.limits(), self.home)

    @property
    def model_file(self) -> ModelFile:
        transmissions = {
            joint.name: Transmission(joint.rotor_inertia, joint.dry_friction, joint.viscous_friction)
            for joint in self.joints
        }
        return ModelFile(self.model, "model", self.axes.kinds, self.hand, transmissions)

    @property
    def nominal_file(self) -> ModelFile:
        """The model that the controller believes in."""
        if self.learner.model is None:
            return self.model_file
        return ModelFile(self.learner.model, "learner.model", self.axes.kinds, self.hand)

    def plans(self) -> list[LinkPlan]:
        """One for each link that has joints."""
        joints: dict[str, dict[str, DrivenJoint]] = {name: {} for name in self.links}
        for joint in self.joints:
            joints[joint.drive.link][joint.name] = DrivenJoint(
                joint.drive, joint.position_limits, joint.torque_limit
            )
        return [self.links[name].plan(name, on, self.rate_hz) for name, on in joints.items() if on]

    def limits(self) -> NDArray[np.void]:
        """A record for each joint, with the fields of hil/core/limits.pxd."""
        limits = np.zeros(len(self.joints), LIMITS_DTYPE)
        for row, joint in zip(limits, self.joints, strict=True):
            row["position_low"], row["position_high"] = joint.position_limits
            row["speed"], row["torque"] = joint.speed_limit, joint.torque_limit
            row["torque_rate"] = joint.torque_rate_limit or joint.torque_limit / TORQUE_RISE_S
            parts = SERVO_FOLLOWING_PARTS if joint.drive.takes_position else FOLLOWING_PARTS
            row["following_error"] = joint.following_error_limit or joint.span / parts
            row["takes_position"] = joint.drive.takes_position
            row["holds_when_disabled"] = joint.holds_when_disabled
            row["reports_torque"] = joint.drive.measures_torque
        return limits

    def mocked(self) -> Self:
        """The same rig with the mock in place of every device."""
        links = {name: link.at(MOCK) for name, link in self.links.items()}
        return self.model_copy(update={"links": links, "sensors": tuple(s.at(MOCK) for s in self.sensors)})
