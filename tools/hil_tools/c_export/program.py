"""All that goes into an exported model, and what it needs of a Cortex-M4F."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

WORD_BYTES = 4  # Of a float, an int and a pointer.


@dataclass
class Program:
    """The costs are upper bounds for GCC at -O2 with newlib's libm.

    Their factors are counts of that compiler's code, with a margin. `python -m benchmarks.exported_c` measures them.
    """

    n_inputs: int
    n_outputs: int
    parts: list[str] = field(default_factory=list)  # Files in parts/, in order.
    constants: dict[str, float] = field(default_factory=dict)
    tables: dict[str, NDArray[Any]] = field(default_factory=dict)  # Of one or two axes.
    joints: list[str] = field(default_factory=list)
    # For the header's first comment. They may hold users' text.
    remarks: list[str] = field(default_factory=list)
    code_bytes: int = 0
    ram_bytes: int = 0  # The stack of a call, the caller's state, and the 1 KiB that newlib keeps for errno.
    operations: int = 0  # Instructions of the longest call.

    @property
    def flash_bytes(self) -> int:
        names = sum(len(name.encode(errors="replace")) + 2 * WORD_BYTES for name in self.joints)
        return self.code_bytes + names + WORD_BYTES * sum(table.size for table in self.tables.values())

    @property
    def needs_doubles(self) -> bool:
        return "doubles.c" in self.parts
