"""The flat table of named values that devices fill, controllers use and the log copies."""

import re

import numpy as np

from hil_drivers.signal_info import Signal

CAPACITY = 8192


def _units_of(unit, labels):
    return (unit,) * max(len(labels), 1) if isinstance(unit, str) else tuple(unit)


cdef class Signals:
    def __init__(self):
        self.values = np.zeros(CAPACITY)
        self.by_name = {}
        self.device_names = ["host"]
        self.inputs = set()

    cdef double* claim(self, str name, object unit, object labels=()) except NULL:
        """Add a scalar, or a vector with one label for each element, and become its only writer."""
        cdef int start = self.width
        units = _units_of(unit, labels)
        if name in self.by_name:
            raise ValueError(f"the signal {name} has a writer already; read it with find(), or choose another name")
        # The log's message definitions allow no other names.
        if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
            raise ValueError(f"the signal name {name!r} is not lower_case_with_underscores")
        if len(units) != max(len(labels), 1):
            raise ValueError(f"the signal {name} needs one unit, or one for each label")
        if start + len(units) > CAPACITY:
            raise ValueError(f"the signal table holds {CAPACITY} values and has no room for {name}")
        self.by_name[name] = Signal(name, start, units, tuple(labels))
        self.width += len(units)
        return &self.values[start]

    cdef double* claim_input(self, str name, object unit, object labels=()) except NULL:
        """Claim a setting or a request, which a script then sets through the loop's mailbox."""
        cdef double* values = self.claim(name, unit, labels)
        self.inputs.add(name)
        return values

    cdef const double* find(self, str name, object unit, object labels=()) except NULL:
        """A signal that another part has claimed, if it has these elements in these units."""
        if name not in self.by_name:
            raise ValueError(f"there is no signal {name!r} to read; there are {', '.join(self.by_name)}")
        signal = self.by_name[name]
        if signal.labels != tuple(labels):
            raise ValueError(f"the signal {name} has the elements {list(signal.labels)}, not {list(labels)}")
        if signal.units != _units_of(unit, labels):
            found, wanted = (", ".join(dict.fromkeys(each)) for each in (signal.units, _units_of(unit, labels)))
            raise ValueError(f"the signal {name} is in {found!r}, not {wanted!r}")
        return &self.values[<int>signal.start]

    cpdef int register_device(self, str name):
        """Return the number under which faults blame this device."""
        if name not in self.device_names:
            self.device_names.append(name)
        return self.device_names.index(name)

    def view(self, name):
        """The live values of a signal. Not for use while a loop runs on this table."""
        signal = self.by_name[name]
        return np.asarray(self.values)[signal.start:signal.start + len(signal.units)]
