"""The flat table of named values that devices fill, controllers use and the log copies."""

import re

import numpy as np

from hil_drivers.signal_info import Signal

CAPACITY = 8192


cdef class Signals:
    def __init__(self):
        self.values = np.zeros(CAPACITY)
        self.by_name = {}
        self.device_names = ["host"]
        self.protected = set()

    cdef double* claim(self, str name, object unit, object labels=()) except NULL:
        """Return the address of a signal, adding it if it is new. For set-up only."""
        cdef int start = self.declare(name, unit, labels).start
        return &self.values[start]

    cdef const double* find(self, str name) except NULL:
        """Return the address of a signal that another part fills. For set-up only."""
        if name not in self.by_name:
            raise ValueError(f"there is no signal {name!r}; there are {', '.join(self.by_name)}")
        return &self.values[<int>self.by_name[name].start]

    def declare(self, name, unit, labels=()):
        """Add a scalar, or a vector with one label per element. Declaring it again finds it."""
        labels = tuple(labels)
        size = max(len(labels), 1)
        units = (unit,) * size if isinstance(unit, str) else tuple(unit)
        if name in self.protected:
            raise ValueError(f"the signal {name} belongs to the loop; read it with find(), or choose another name")
        if name in self.by_name:
            if self.by_name[name].labels != labels:
                raise ValueError(f"the signal {name} already exists with other elements")
            if self.by_name[name].units != units:
                raise ValueError(f"the signal {name} is in {self.by_name[name].units[0]!r}, not {units[0]!r}")
            return self.by_name[name]
        # The log's message definitions allow no other names.
        if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
            raise ValueError(f"the signal name {name!r} is not lower_case_with_underscores")
        if self.width + size > CAPACITY:
            raise ValueError(f"the signal table holds {CAPACITY} values and has no room for {name}")
        self.by_name[name] = Signal(name, self.width, units, labels)
        self.width += size
        return self.by_name[name]

    cpdef int register_device(self, str name):
        """Return the number under which faults blame this device."""
        if name not in self.device_names:
            self.device_names.append(name)
        return self.device_names.index(name)

    def view(self, name):
        """The live values of a signal. Not for use while a loop runs on this table."""
        signal = self.by_name[name]
        return np.asarray(self.values)[signal.start:signal.start + len(signal.units)]
