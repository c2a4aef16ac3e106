"""All that the model needs to know of a robot, in a form that its own file can carry."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MAX_JOINTS = 64
MAX_LINKS = 128
LARGEST = 1e12

Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Vector = tuple[Number, Number, Number]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Joint(_Record):
    """A driven joint, with what the model file says of its drive. Units are a hinge's; a slide has m and N."""

    name: str
    is_slide: bool = False
    limits: tuple[Number, Number] | None = None
    rotor_inertia: Number = 0  # kg·m²
    damping: Number = 0  # N·m·s/rad
    dry_friction: Number = 0  # N·m
    stiffness: Number = 0  # N·m/rad
    spring_torque: Number = 0  # N·m that the spring takes at position zero


class Link(_Record):
    """What one hinge or slide moves. Its frame has its body's axes and its origin on the joint, as in a URDF."""

    name: str
    joint_name: str = ""  # Of its own hinge or slide, which may mimic the driven one.
    parent: int  # An earlier link, or -1 for the base.
    joint: int  # The driven joint that moves it, or -1 for none.
    is_slide: bool
    multiplier: Number  # It turns or slides by multiplier × that joint's position + offset,
    offset: Number
    axis: Vector  # about or along this,
    origin: Vector  # from this place and
    rotation: tuple[Vector, Vector, Vector]  # these axes (the columns) in its parent's frame.
    # m, m·cx, m·cy, m·cz, and the inertia about the origin: xx, xy, yy, xz, yz, zz.
    inertial: Annotated[tuple[Number, ...], Field(min_length=10, max_length=10)]


class Robot(_Record):
    """Without a model file it has no links. With one, a massless link at the hand stands for the payload."""

    joints: Annotated[tuple[Joint, ...], Field(min_length=1, max_length=MAX_JOINTS)]
    links: Annotated[tuple[Link, ...], Field(max_length=MAX_LINKS)] = ()
    payload_link: int = -1
    gravity: Vector = (0, 0, 0)  # m/s²
    # The one that it was made from, so that an export keeps all else in it.
    urdf: str = Field("", repr=False)

    @model_validator(mode="after")
    def _check_indices(self) -> Self:
        """Compiled code indexes memory with these."""
        for index, link in enumerate(self.links):
            if not (-1 <= link.parent < index and -1 <= link.joint < len(self.joints)):
                raise ValueError(f"link {link.name!r} has no such parent or joint")
        if self.links and {link.joint for link in self.links} | {-1} != set(range(-1, len(self.joints))):
            raise ValueError("a joint moves no link")
        if self.payload_link not in (range(len(self.links)) or [-1]):
            raise ValueError("there is no such link for the payload")
        if self.links and self.links[self.payload_link].parent < 0:
            raise ValueError("no link holds the payload")
        return self
