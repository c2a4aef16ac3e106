"""Each check must pass on the sources as they are, and fail on each of several copies with an ordering taken out."""

import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator
from os import environ
from pathlib import Path

HERE = Path(__file__).parent
EXCHANGE = HERE.parents[1] / "hil/core/exchange.pyx"
ATOMICS = HERE.parents[1] / "drivers/hil_drivers/atomics.pxd"
INCLUDE = f"-I{sysconfig.get_path('include')}"

# A pattern in the macros of atomics.pxd, and its replacement.
CHANGES = {
    "relaxed loads": (r"(hil_acquire.*)SEQ_CST", r"\1RELAXED"),
    "relaxed stores": (r"(hil_release.*)SEQ_CST", r"\1RELAXED"),
    "loads that only acquire": (r"(hil_acquire.*)SEQ_CST", r"\1ACQUIRE"),
    "stores that only release": (r"(hil_release.*)SEQ_CST", r"\1RELEASE"),
    "no fence for the writer": (r"(hil_fence\(\) .*)ACQ_REL", r"\1ACQUIRE"),
    "no fence for the reader": (r"(hil_fence\(\) .*)ACQ_REL", r"\1RELEASE"),
    "no fences": (r"(hil_fence\(\) .*)ACQ_REL", r"\1RELAXED"),
}


def run(folder: Path, *command: str) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def accesses(method: str) -> list[str]:
    body = re.split(r"\n    c?def ", EXCHANGE.read_text().partition(f" {method}(self")[2])[0]
    return re.findall(r"\b(acquire|release|fence|load_double|store_double)\(", body)


def spin_finds_a_fault(folder: Path, code: str) -> bool:
    """In any interleaving of the sequence lock, and of a flag that a script sets before it awaits cycles."""
    orders = re.findall(r"#define hil_(\w+)\(.*__ATOMIC_(\w+)\)", code)
    text = "".join(f"#define ORDER_{name} {order}\n" for name, order in orders)
    for method in ("post", "try_read"):
        text += f"#define {method.upper()} {' '.join(f'on_{name}' for name in accesses(method))}\n"
    (folder / "model.pml").write_text(f'{text}#include "{HERE / "exchange.pml"}"\n')
    run(folder, "spin", "-a", "model.pml")
    run(folder, "gcc", "-w", "-DSAFETY", "pan.c", "-o", "pan")
    report = run(folder, "./pan", "-w20")
    if "errors: 0" in report and "Search not completed" not in report and "too small" not in report:
        return False
    if "assertion violated" not in report or "invalid array index" in report:
        raise RuntimeError(report)
    return True


def sanitizer_finds_a_race(folder: Path, code: str) -> bool:
    """In the compiled rings, in both directions. It knows nothing of fences."""
    (folder / "changed.c").write_text(code)
    run(
        folder,
        "gcc",
        "-w",
        "-fsanitize=thread",
        "-shared",
        "-fPIC",
        INCLUDE,
        "changed.c",
        "-o",
        "exchange.so",
    )
    runtime = run(folder, "gcc", "-print-file-name=libtsan.so").strip()
    # GCC's runtime cannot cope with the wider address randomisation of newer kernels.
    command = ["setarch", "-R", "env", f"LD_PRELOAD={runtime}", sys.executable, "-c"]
    done = subprocess.run(
        [*command, "import exchange; exchange.pass_rows()"],
        cwd=folder,
        env=environ | {"TSAN_OPTIONS": "halt_on_error=1", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    if done.returncode and "data race" not in done.stderr:
        raise RuntimeError(done.stderr)
    return bool(done.returncode)


def aarch64_lacks_a_barrier(folder: Path, code: str) -> bool:
    """The compiler's own instructions, in the order in which they stand."""
    wanted = {
        "Ring_add": "ldar stlr",
        "Ring_peek": "ldar",
        "Ring_drop": "stlr",
        "Ring_drop_all": "ldar stlr",
        "SeqLock_post": "stlr dmb stlr",
        "SeqLock_try_read": "ldar dmb ldar",
    }
    (folder / "changed.c").write_text(code)
    assembly = run(folder, "aarch64-linux-gnu-gcc", "-w", "-O1", "-S", INCLUDE, "changed.c", "-o", "-")
    found = {
        name: " ".join(re.findall(r"^\t(ldar|stlr|dmb)\b", body, re.MULTILINE))
        for name, body in re.findall(
            r"^__pyx_f_8exchange_\d(\w+):(.*?)\.cfi_endproc", assembly, re.MULTILINE | re.DOTALL
        )
    }
    return {name: found[name] for name in wanted} != wanted


CHECKS: dict[Callable[[Path, str], bool], list[str]] = {
    spin_finds_a_fault: [name for name in CHANGES if name != "no fences"],
    sanitizer_finds_a_race: ["relaxed loads", "relaxed stores"],
    aarch64_lacks_a_barrier: ["no fences"],
}


def generate(folder: Path) -> str:
    """The C of the exchange as a module by itself, with threads.pxi."""
    (folder / "exchange.pyx").write_text(EXCHANGE.read_text() + (HERE / "threads.pxi").read_text())
    shutil.copy(EXCHANGE.with_suffix(".pxd"), folder)
    directives = "boundscheck=False,initializedcheck=False,wraparound=False,cdivision=True"
    run(
        folder,
        sys.executable,
        "-m",
        "cython",
        "-3",
        f"-I{ATOMICS.parents[1]}",
        "-X",
        directives,
        "exchange.pyx",
    )
    return (folder / "exchange.c").read_text()


def outcomes(folder: Path) -> Iterator[bool]:
    code = generate(folder)
    for check, changes in CHECKS.items():
        for change in ("", *changes):
            is_found = check(folder, re.sub(*CHANGES[change], code) if change else code)
            print(f"{check.__name__}, {change or 'as it is'}: {'yes' if is_found else 'no'}", flush=True)
            yield is_found == bool(change)


with tempfile.TemporaryDirectory() as temporary:
    sys.exit(0 if all(list(outcomes(Path(temporary)))) else "The exchange is wrong, or a check cannot fail.")
