"""The tables of a `hil.Dynamics`, from the contents of its file (docs/dynamics.md)."""

import numpy as np

from hil.dynamics import Dynamics
from hil.dynamics.layout import PER_LINK, TERMS, Layout, lay_out
from hil.dynamics.model import LARGEST_VALUE
from hil.dynamics.robot import Link, Robot
from hil_tools.c_export.learner import LEAST_EXPONENT, Floats, add_learner
from hil_tools.c_export.program import WORD_BYTES, Program


def dynamics_program(dynamics: Dynamics) -> Program:
    robot, arrays, lwpr = dynamics._contents()
    n, layout, parameters = dynamics.n_joints, lay_out(robot), arrays["parameters"]
    program = Program(3 * n, n, ["common.c", "turns.c", "dynamics.h"], joints=dynamics.joints)
    program.constants |= {"N_JOINTS": n, "LARGEST_INPUT": LARGEST_VALUE, "LEAST_EXPONENT": LEAST_EXPONENT}
    program.code_bytes, program.ram_bytes, program.operations = 8800, 1450 + 100 * n, 100 + 1300 * n

    has_fields = lwpr is not None and bool(arrays["field_shares"].any())
    program.constants["HAS_FIELDS"] = has_fields
    if lwpr is not None and has_fields:
        add_learner(program, lwpr)
        program.tables["field_shares"] = arrays["field_shares"]

    start = layout.columns[:, 2, None]
    for term in TERMS:
        program.tables["by_" + term.name.replace(" ", "_")] = parameters[start + np.arange(term.n_parameters)]
        start = start + term.n_parameters
    if robot.links:
        _add_links(program, robot, parameters)
        program.remarks.append(f"Its payload is {dynamics.payload_kg:.3f} kg.")
    else:
        _add_angles(program, layout, parameters)
    program.parts.append("dynamics.c")
    return program


def _axes(link: Link) -> Floats:
    """Rodrigues' formula. For each of the link's axes: its constant part, and those with the sine and the cosine."""
    axis = np.zeros(3) if link.is_slide else np.array(link.axis)
    along = np.eye(3) if link.is_slide else np.outer(axis, axis)
    parts = np.array(link.rotation) @ np.array([along, np.cross(np.eye(3), axis), np.eye(3) - along])
    return np.asarray(parts.transpose(2, 0, 1).reshape(3, 9))


def _add_links(program: Program, robot: Robot, parameters: Floats) -> None:
    links = robot.links
    axes, slides = (
        np.array([link.axis for link in links], float),
        np.array([[link.is_slide] for link in links]),
    )
    program.parts += ["links.h", "links.c"]
    program.constants |= {"N_LINKS": len(links), "PAYLOAD_LINK": robot.payload_link}
    program.tables |= {
        "gravity": np.array(robot.gravity, float),
        "link_parent": np.array([link.parent for link in links]),
        # A link that no joint moves goes with the first, by a factor of zero.
        "link_joint": np.array([max(link.joint, 0) for link in links]),
        "link_multiplier": np.array([link.multiplier * (link.joint >= 0) for link in links], float),
        "link_offset": np.array([link.offset for link in links], float),
        "link_origin": np.array([link.origin for link in links], float),
        "link_hinge": axes * ~slides,
        "link_slide": axes * slides,
        "link_axes": np.concatenate([_axes(link) for link in links]),
        "learned_inertials": parameters[: PER_LINK * len(links)].reshape(-1, PER_LINK),
        "given_inertials": np.array([link.inertial for link in links], float),
    }
    program.code_bytes += 2700
    program.ram_bytes += WORD_BYTES * 27 * len(links)
    program.operations += 1100 * len(links)


def _add_angles(program: Program, layout: Layout, parameters: Floats) -> None:
    starts, counts = layout.columns[:, :2].T
    weights = np.zeros((len(counts), counts.max()))
    for row, start, count in zip(weights, starts, counts, strict=True):
        row[:count] = parameters[start : start + count]
    program.parts.append("angles.c")
    program.tables |= {
        "shape_start": PER_LINK * layout.first_body,
        "shape_count": counts,
        "shape_weights": weights,
    }
    program.tables["by_friction_under_load"][:] = 0  # The load on the gear is not known.
    program.ram_bytes += WORD_BYTES * PER_LINK * len(counts)
    program.operations += 900 * len(counts) + 6 * int(counts.sum())
