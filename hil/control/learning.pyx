"""The bookkeeping around a model that learns inside the loop."""

from hil_drivers.signals cimport Signals
from lwpr_c.model cimport OK


cdef class Adaptive(Controller):
    def __init__(self, Signals signals):
        self.learning = signals.claim_input("learning", "")
        self.samples_learned = signals.claim("samples_learned", "")
        self.learning[0] = 1


cdef class Learning(Adaptive):
    def __init__(self, Signals signals, LWPR model not None, int n_inputs, int n_outputs):
        if (model.n_inputs, model.n_outputs) != (n_inputs, n_outputs):
            raise ValueError(
                f"this task needs a model of {n_inputs} inputs and {n_outputs} outputs, "
                f"and the one given has {model.n_inputs} and {model.n_outputs}"
            )
        super().__init__(signals)
        self.model = model
        self.samples_skipped = signals.claim("samples_skipped", "")
        self.fields = signals.claim("fields", "")
        self.fields[0] = model.count_fields()

    cdef void teach(self, const double* inputs, const double* outputs, bint is_sound) noexcept nogil:
        if not self.learning[0]:
            return
        if is_sound and self.model.learn_sample(inputs, outputs) == OK:
            self.samples_learned[0] += 1
            self.fields[0] = self.model.count_fields()
        else:
            self.samples_skipped[0] += 1
