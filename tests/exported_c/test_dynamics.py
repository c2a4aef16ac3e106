"""An exported hil.Dynamics against the original, along motions and in the mock's loop."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest
from dynamics import twin
from exported_c.agreement import check_on_board, check_on_host
from model_samples import joint, link, mimic, urdf

import hil
from benchmarks.exported_c.targets import STATE_BYTES, WARNINGS, Exported, steps_along
from benchmarks.exported_c.tracking import frozen_errors

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def halting_motion(n_joints, n_rows=600, period_s=0.002, middle=0):
    """It reverses, creeps and rests, so that all that friction remembers comes into play."""
    times_s = np.cumsum(period_s * np.random.default_rng(0).uniform(0.8, 1.2, n_rows))
    pace = np.resize(np.repeat([1, 0.002, 0, -1], 75), n_rows)
    clock_s = np.cumsum(pace * period_s)[:, None]
    return steps_along(times_s, middle + 0.5 * np.sin(clock_s * np.linspace(2, 12, n_joints) + 1), None)


@pytest.mark.parametrize("name", ["with_file", "without_file"])
def test_stored_models_agree(tmp_path, name):
    dynamics = hil.Dynamics.load(ROOT / f"tests/dynamics/format-1/{name}.dynamics")
    exported, rows = Exported(dynamics, tmp_path), halting_motion(dynamics.n_joints)
    check_on_host(exported, rows)
    check_on_board(exported, rows)


@pytest.mark.parametrize(("n_joints", "has_file"), [(1, False), (4, False), (4, True), (15, False)])
def test_learned_fields_and_friction_agree(tmp_path, n_joints, has_file):
    rows = halting_motion(n_joints, 3000, 0.01)
    positions, velocities, accelerations = np.hsplit(rows[:, 1:], 3)
    torques = 3 * np.sin(9 * positions) * velocities + np.tanh(50 * velocities) + 0.1 * accelerations
    dynamics = hil.Dynamics(twin.URDF, twin.JOINTS) if has_file else hil.Dynamics(n_joints=n_joints)
    torques += dynamics.predict(times_s := np.cumsum(rows[:, 0]), positions, velocities, accelerations)
    dynamics.learn(times_s, positions, torques, velocities, accelerations)
    assert dynamics.field_shares.max() > 0.1
    check_on_host(Exported(dynamics, tmp_path), np.vstack([rows[:400], halting_motion(n_joints, middle=0.3)]))


def test_a_tree_with_a_slide_and_a_mimic_agrees_also_after_many_turns(tmp_path):
    (path := tmp_path / "tree.urdf").write_text(
        urdf(
            *map(link, "abcde"),
            joint("turn", "base", "a", "continuous", "0.6 0 0.8"),
            joint("slide", "a", "b", "prismatic", "0 0.6 0.8"),
            joint("wrist", "b", "c"),
            joint("branch", "a", "d", axis="1 0 0"),
            joint("follower", "d", "e", more=mimic("wrist", -1.5, 0.2)),
        )
    )
    dynamics = hil.Dynamics(path, ["wrist", "turn", "branch", "slide"], fields=False)
    check_on_host(Exported(dynamics, tmp_path), halting_motion(4, middle=np.array([0, 300, 0, 0])))


def test_a_stateless_call_and_a_payload_agree_with_pinocchio(tmp_path):
    dynamics, states = hil.Dynamics(twin.URDF, twin.JOINTS, hand="tool"), twin.waves(0, np.arange(20.0))
    empty = Exported(dynamics.copy(), tmp_path)
    dynamics.announce_payload(1.5, [0.02, -0.03, 0.05])
    (folder := tmp_path / "loaded").mkdir()
    loaded, inputs, outputs = (
        Exported(dynamics, folder),
        np.hstack(states).astype(np.float32),
        np.zeros((2, 20, 4), "f"),
    )
    for exported, torques in zip((empty, loaded), outputs, strict=True):
        for row, torque in zip(inputs, torques, strict=True):
            exported.library("-O0").exported_predict(row.ctypes, torque.ctypes)
    expected = twin.rigid_torques(states, 1, 1.5, (0.02, -0.03, 0.05)) - twin.rigid_torques(states)
    np.testing.assert_allclose(outputs[1] - outputs[0], expected, atol=1e-4)

    # One that is announced in C takes the place of the saved one, until the next start.
    library, state, rows = (
        loaded.library("-O0"),
        ctypes.create_string_buffer(STATE_BYTES),
        halting_motion(4, 50),
    )
    saved, centre = loaded.in_python(rows), np.array([0.1, 0.05, -0.02], np.float32)
    assert library.exported_announce_payload(state, ctypes.c_float(0.4), centre.ctypes)
    assert not library.exported_announce_payload(state, ctypes.c_float(np.nan), None)
    dynamics.announce_payload(0.4, centre)
    np.testing.assert_allclose(loaded.on_host(rows, "-O0", state), loaded.in_python(rows), atol=1e-3)
    library.exported_start(state)
    np.testing.assert_allclose(loaded.on_host(rows, "-O0", state), saved, atol=1e-3)


@pytest.fixture(scope="module")
def arm(tmp_path_factory, seed):
    result = hil.run_task(hil.load_rig("arm"), 20, fast=True, seed=seed)
    return Exported(result.model, tmp_path_factory.mktemp("arm"))


def test_a_refused_step_changes_nothing(arm):
    rows = halting_motion(7, 40)
    bad = rows[:3].copy()
    bad[0, 0], bad[1, 3], bad[2, -1] = -0.001, np.nan, np.inf
    outputs = arm.on_host(np.vstack([rows[:20], bad, rows[20:]]))
    np.testing.assert_array_equal(outputs, np.insert(arm.on_host(rows), [20] * 3, 0, axis=0))


def test_the_arm_fits_a_microcontroller(arm):
    rows = halting_motion(7, middle=hil.load_rig("arm").home)
    spread = arm.in_python(rows).std(axis=0)
    rows[-5:, 1:8] += 60  # Every field is in the blend here, which makes the longest call.
    measured = check_on_board(arm, rows, spread)
    assert arm.program.constants["MOST_FIELDS"] == 100, (
        "the table is not full, so a later model would need more"
    )
    assert arm.program.flash_bytes <= 256 * 1024
    assert arm.program.ram_bytes <= 32 * 1024
    assert arm.program.operations < min(100_000, 1.2 * measured.operations)


def test_the_arm_tracks_as_the_frozen_original_does(arm, compile_cython, seed):
    in_the_loop = compile_cython("../tools/benchmarks/exported_c/in_the_loop.pyx")
    original, exported = frozen_errors(hil.load_rig("arm"), arm, in_the_loop, 5, seed)
    assert exported == pytest.approx(original, rel=0.1)


def test_the_cpp_example_gives_the_models_torques(arm, command, tmp_path):
    arm.model.save(tmp_path / "arm.lwpr")
    assert command("export", "arm.lwpr", "--format", "c", "--out", "exported")[0] == 0
    example = ROOT / "examples/feedforward_controller.cpp"
    subprocess.run(["gcc", "-c", "exported/arm.c"], check=True)
    subprocess.run(["g++", "-std=c++17", *WARNINGS, "-Iexported", example, "arm.o"], check=True)
    names, torques = zip(
        *map(str.split, subprocess.check_output("./a.out", text=True).splitlines()), strict=True
    )

    times_s = np.tile(0.001 * np.arange(1000), (7, 1)).T
    states = 0.3 * np.hstack([np.sin(times_s), np.cos(times_s), -np.sin(times_s)])
    expected = arm.in_python(np.column_stack([np.full(1000, 0.001), states]))[-1]
    assert list(names) == arm.model.joints
    np.testing.assert_allclose(np.array(torques, float), expected, atol=1e-3)
