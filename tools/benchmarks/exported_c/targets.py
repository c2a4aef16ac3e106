"""Compiles an exported model, and runs it on this computer or on a Cortex-M4F under QEMU."""

import ctypes
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hil.dynamics import Dynamics
from hil.dynamics.rows import Rows, derivatives
from hil.models import Model
from hil_tools.c_export import as_program, header_text, source_text
from hil_tools.identification.scoring import Floats

HERE = Path(__file__).parent
WARNINGS = ["-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wdouble-promotion", "-Werror"]
STRICT = ["-std=c99", *WARNINGS]
BOARD_TOOLS = ("arm-none-eabi-gcc", "arm-none-eabi-size", "qemu-system-arm")
BOARD_GCC = [
    "arm-none-eabi-gcc",
    "-O2",
    "-mcpu=cortex-m4",
    "-mthumb",
    "-mfpu=fpv4-sp-d16",
    "-mfloat-abi=hard",
]
LINKING = ["-nostartfiles", "-T", str(HERE / "board.ld"), "-Wl,--gc-sections", "-lm"]
# With -icount, the board's timer advances by the instructions that have run.
QEMU = ["qemu-system-arm", "-machine", "mps2-an386", "-display", "none", "-nic", "none", "-semihosting"]
QEMU += ["-icount", "shift=5", "-kernel", "board.elf"]
KNOWN_INSTRUCTIONS = 200_000
STATE_BYTES = 4096  # More than that of the largest robot.


class Measured(NamedTuple):
    flash_bytes: int
    ram_bytes: int
    operations: int


class Exported:
    """A row is a learner's inputs, or for a Dynamics the elapsed time and then the joints' state."""

    def __init__(self, model: Model, folder: Path) -> None:
        self.model, self.folder, self.program = model, folder, as_program(model)
        (folder / "exported.h").write_text(header_text(self.program, "exported"))
        (folder / "exported.c").write_text(source_text(self.program, "exported"))
        self.is_dynamics = isinstance(model, Dynamics)
        self.dtype = np.float64 if self.program.needs_doubles else np.float32

    def in_python(self, rows: Floats) -> Floats:
        if not isinstance(self.model, Dynamics):
            return self.model.predict(rows)
        motion, torques = self.model.new_motion(), np.empty((len(rows), self.model.n_joints))
        for row, torque in zip(np.array(rows, float, order="C"), torques, strict=True):
            self.model.predict_one(motion, row[0], *row[1:].reshape(3, -1), torque)
        return torques

    def library(self, optimisation: str = "-O2") -> ctypes.CDLL:
        name = f"exported{optimisation}.so"
        if not (self.folder / name).exists():
            self._run("gcc", *STRICT, optimisation, "-shared", "-fPIC", "exported.c", "-lm", "-o", name)
        return ctypes.CDLL(str(self.folder / name))

    def on_host(self, rows: Floats, optimisation: str = "-O2", state: object = None) -> Floats:
        library, state = self.library(optimisation), state or ctypes.create_string_buffer(STATE_BYTES)
        outputs = np.zeros((len(rows), self.program.n_outputs), self.dtype)
        for row, output in zip(np.array(rows, self.dtype, order="C"), outputs, strict=True):
            if self.is_dynamics:
                parts = (part.ctypes for part in row[1:].reshape(3, -1))
                library.exported_step(state, ctypes.c_float(row[0]), *parts, output.ctypes)
            elif self.program.needs_doubles:
                library.exported_predict_double(row.ctypes, output.ctypes)
            else:
                library.exported_predict(row.ctypes, output.ctypes)
        return outputs.astype(float)

    def on_board(self, rows: Floats) -> tuple[Floats, Measured]:
        """Flash is that of the model and of the libraries' code that it calls, without the test's own."""
        self._run(*BOARD_GCC, *STRICT, "-c", "exported.c")
        self._run(*BOARD_GCC, "exported.o", "-Wl,--entry=exported_predict", *LINKING, "-o", "alone.elf")
        text, data, bss = map(int, self._run("arm-none-eabi-size", "alone.elf").splitlines()[1].split()[:3])

        defines = [f"-DKNOWN_INSTRUCTIONS={KNOWN_INSTRUCTIONS}"]
        defines += ["-DSTEP"] * self.is_dynamics + ["-DDOUBLES"] * self.program.needs_doubles
        self._run(
            *BOARD_GCC, *defines, "-I.", str(HERE / "board.c"), "exported.o", *LINKING, "-o", "board.elf"
        )
        np.asarray(rows, self.dtype).tofile(self.folder / "rows.bin")
        self._run(*QEMU)
        results = (self.folder / "results.bin").read_bytes()
        known, longest, stack_bytes = np.frombuffer(results[-24:])
        outputs = np.frombuffer(results[:-24], self.dtype).reshape(len(rows), -1).astype(float)
        return outputs, Measured(
            text + data, data + bss + int(stack_bytes), round(longest / known * KNOWN_INSTRUCTIONS)
        )

    def _run(self, *command: str) -> str:
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=600)
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{done.stderr[:5000]}")
        return done.stdout


def differences(found: Floats, expected: Floats, spread: Floats) -> Floats:
    """For each row, the largest over its outputs, in their spreads."""
    return np.asarray((np.abs(found - expected) / spread).max(axis=1))


def far_around(rows: Floats, count: int, seed: int = 0) -> Floats:
    """Points from one to a thousand spreads away from these."""
    rng = np.random.default_rng(seed)
    offsets = rng.normal(size=(count, rows.shape[1])) * 10 ** rng.uniform(0, 3, (count, 1))
    return np.asarray(rng.choice(rows, count) + rows.std(axis=0) * offsets)


def steps_along(times_s: Floats, positions: Floats, velocities: Floats | None) -> Floats:
    """A motion as the rows that a Dynamics takes here."""
    motion = Rows(times_s, positions, velocities, None)
    elapsed_s = np.diff(times_s, prepend=times_s[0])
    return np.column_stack([elapsed_s, positions, *derivatives(motion, slice(0, None))])
