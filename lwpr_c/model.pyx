"""The learner's Python class: arguments, ownership and locking. The numerics are in lwpr_c.engine."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_get_thread_ident,
    PyThread_release_lock,
)
from libc.math cimport fabs
from libc.string cimport memcmp

from lwpr_c cimport state

import contextlib

import numpy as np

from lwpr_c import engine, layout, model_file, views
from lwpr_c.files import atomic_write
from lwpr_c.settings import resolve, with_metadata
from lwpr_c.structs import MEMBERS

cnp.import_array()

include "arguments.pxi"

cdef extern from * nogil:
    """
    #define lwpr_try_take(flag) (!__atomic_test_and_set(flag, __ATOMIC_ACQUIRE))
    #define lwpr_give_back(flag) __atomic_clear(flag, __ATOMIC_RELEASE)
    """
    bint try_take "lwpr_try_take"(char*)
    void give_back "lwpr_give_back"(char*)

cdef enum Question:
    PREDICTION, SUPPORT, CONFIDENCE, JACOBIAN, CONFIDENCE_GRADIENT, HESSIAN

cdef Py_ssize_t ROWS_PER_SIGNAL_CHECK = 4096


cdef class LWPR:
    """Locally weighted regression from `n_inputs` to `n_outputs`, learned sample by sample in fixed memory.

    Every keyword is optional; docs/learner.md lists them. The most useful are `input_scale` (each input's
    typical spread), `width` (a field's size in input units), `max_fields` and `local` ("rls" or "pls").
    `isa` picks one of `lwpr_c.instruction_sets()`.

    Methods that take `x` take one sample, of shape (n_inputs,), or rows, of shape (rows, n_inputs).
    """

    def __cinit__(self, n_inputs, n_outputs, *, isa=None, _arena=None, **settings):
        self.isa = engine.choose_isa(isa)
        self._engine = <Engine*>PyCapsule_GetPointer(engine.load_engine(self.isa), b"lwpr_c.Engine")
        self._python_turn = PyThread_allocate_lock()
        if not self._python_turn:
            raise MemoryError()
        self._arena = arena = _arena or layout.Arena(resolve(n_inputs, n_outputs, settings))
        self.n_inputs, self.n_outputs = arena.settings.n_inputs, arena.settings.n_outputs
        self._scratch_memory = layout.new_scratch(arena.settings), layout.new_scratch(arena.settings)
        bind_model(&self._model, arena)
        bind_scratch(&self._native_scratch, self._scratch_memory[0])
        bind_scratch(&self._python_scratch, self._scratch_memory[1])
        self._engine.reindex(&self._model)

    def __dealloc__(self):
        if self._python_turn:
            PyThread_free_lock(self._python_turn)

    cdef Outcome learn_sample(self, const double* x, const double* y) noexcept nogil:
        if not try_take(&self._in_use):
            return BUSY
        cdef bint learned = self._engine.learn(&self._model, &self._native_scratch, x, y)
        give_back(&self._in_use)
        return OK if learned else NOT_FINITE

    cdef Outcome predict_sample(self, const double* x, double* y, Support* support) noexcept nogil:
        if self._engine.predict(&self._model, &self._native_scratch, x, y, support):
            return OK
        return NOT_FINITE

    cdef int count_fields(self) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t table
        for table in range(self._model.config.n_tables):
            total += self._model.tables[table].n_fields
        return <int>total

    def update(self, x, y):
        """Learn one sample, or rows in order. Bad input raises ValueError and changes nothing."""
        cdef cnp.ndarray inputs = as_doubles("x", x), targets = as_doubles("y", y)
        cdef Py_ssize_t n_rows = count_rows(inputs, self.n_inputs)
        check_targets(targets, n_rows, self.n_outputs)
        check_finite("x", inputs, self.n_inputs)
        check_finite("y", targets, self.n_outputs)
        acquire(self)
        try:
            if self._is_lent:
                raise RuntimeError("the model is lent to a native thread, which alone may update it")
            if n_rows < 0:
                self._engine.learn(&self._model, &self._python_scratch, data(inputs), data(targets))
            else:
                learn_rows(self, data(inputs), data(targets), n_rows)
        finally:
            release(self)

    def predict(self, x, out=None):
        """The outputs at x: shape (n_outputs,) for each sample. An empty model predicts zeros."""
        return ask(self, PREDICTION, x, out)

    def confidence(self, x, out=None):
        """The standard deviation of a new measurement about the prediction: (n_outputs,) for each sample."""
        return ask(self, CONFIDENCE, x, out)

    def jacobian(self, x, out=None):
        """The prediction's first derivatives: (n_outputs, n_inputs) for each sample."""
        return ask(self, JACOBIAN, x, out)

    def hessian(self, x, out=None):
        """The prediction's second derivatives: (n_outputs, n_inputs, n_inputs) for each sample."""
        return ask(self, HESSIAN, x, out)

    def confidence_gradient(self, x, out=None):
        """The first derivatives of `confidence`: (n_outputs, n_inputs) for each sample."""
        return ask(self, CONFIDENCE_GRADIENT, x, out)

    def support(self, x, output=None):
        """The largest activation, that field's sample count, and the trust that a controller may have.

        With local="pls" each output has its own fields: this is the least support, unless `output` names one.
        """
        table = -1 if output is None else views.locate(self._arena.settings, output)[0]
        return views.Support(*ask(self, SUPPORT, x, None, table).T)

    def fields(self, output=0):
        """A read-only copy of the fields that serve one output."""
        with _Turn(self):
            return views.copy_fields(self._arena, output)

    @property
    def settings(self):
        """The keywords, as plain values, with which `LWPR(**model.settings)` makes an empty twin."""
        return self._arena.settings.keywords()

    @property
    def metadata(self):
        """A copy of the dictionary that is stored with the model. Assign another to change it."""
        return self.settings["metadata"]

    @metadata.setter
    def metadata(self, metadata):
        with _Turn(self):
            if self._is_lent:
                raise RuntimeError("the model is already lent to a native thread")
            self._arena.settings = with_metadata(self._arena.settings, metadata)

    @property
    def n_fields(self):
        """Fields in use; with local="pls", summed over the outputs."""
        return self.count_fields()

    @property
    def n_regions(self):
        """Of the trend."""
        return int(self._model.n_regions[0])

    @property
    def n_samples(self):
        return int(self._model.stream.n_samples)

    @property
    def n_skipped(self):
        """Lone samples that lay so far outside all others that they were taken for glitches."""
        return int(self._model.stream.n_skipped)

    @property
    def n_pruned(self):
        return int(self._arena.tables["n_pruned"].sum())

    @property
    def n_replaced(self):
        """Fields that gave way to new ones in a full table."""
        return int(self._arena.tables["n_replaced"].sum())

    @property
    def n_changes(self):
        """Changes of the plant that the model has noticed; with local="pls", summed over the outputs."""
        return int(self._arena.tables["n_changes"].sum())

    @property
    def nbytes(self):
        """All the memory that the model will ever use."""
        return self._arena.nbytes

    @contextlib.contextmanager
    def lent(self):
        """Lend the model to one native thread. Meanwhile Python may read it, but `update` raises."""
        with _Turn(self):
            if self._is_lent:
                raise RuntimeError("the model is already lent to a native thread")
            self._is_lent = True
        try:
            yield self
        finally:
            self._is_lent = False

    def copy(self):
        return LWPR(self.n_inputs, self.n_outputs, isa=self.isa, _arena=snapshot(self))

    def __copy__(self):
        return self.copy()

    def __deepcopy__(self, memo):
        return self.copy()

    def __reduce__(self):
        from lwpr_c.loading import from_bytes
        return from_bytes, (self.to_bytes(),)

    def to_bytes(self):
        """The contents of a model file, for `lwpr_c.from_bytes`."""
        return model_file.encode(snapshot(self))

    def save(self, path):
        """Write a model file, atomically. Once loaded, it goes on exactly as this model would."""
        contents = self.to_bytes()
        with atomic_write(path) as file:
            file.write(contents)

    def __repr__(self):
        return (
            f"<LWPR {self.n_inputs} -> {self.n_outputs}, {self._arena.settings.local}, "
            f"{self.n_fields} fields from {self.n_samples} samples>"
        )


cdef inline void acquire(LWPR model) noexcept:
    """Wait for other Python threads, and then for a native thread to finish its sample.

    The holder may enter again, as a signal handler does that saves the model in the middle of a batch.
    """
    cdef long thread = PyThread_get_thread_ident()
    if model._turn_depth and model._turn_holder == thread:
        model._turn_depth += 1
        return
    if not PyThread_acquire_lock(model._python_turn, NOWAIT_LOCK):
        with nogil:
            PyThread_acquire_lock(model._python_turn, WAIT_LOCK)
    while not try_take(&model._in_use):
        pass
    model._turn_holder, model._turn_depth = thread, 1


cdef inline void release(LWPR model) noexcept:
    model._turn_depth -= 1
    if model._turn_depth == 0:
        give_back(&model._in_use)
        PyThread_release_lock(model._python_turn)


@cython.final
cdef class _Turn:
    cdef LWPR model

    def __init__(self, LWPR model not None):
        self.model = model

    def __enter__(self):
        acquire(self.model)

    def __exit__(self, *exception):
        release(self.model)


cdef object snapshot(LWPR model):
    arena = layout.Arena(model._arena.settings)
    with _Turn(model):
        arena.copy_from(model._arena)
    return arena


cdef int learn_rows(LWPR model, const double* x, const double* y, Py_ssize_t n_rows) except -1:
    cdef Py_ssize_t row, start = 0
    while start < n_rows:
        with nogil:
            for row in range(start, min(start + ROWS_PER_SIGNAL_CHECK, n_rows)):
                model._engine.learn(
                    &model._model, &model._python_scratch, x + row * model.n_inputs, y + row * model.n_outputs
                )
        start += ROWS_PER_SIGNAL_CHECK
        PyErr_CheckSignals()
    return 0


cdef inline void answer(LWPR model, Question question, const double* x, double* out) noexcept nogil:
    cdef state.Details details
    cdef Scratch* scratch = &model._python_scratch
    if question == PREDICTION:
        model._engine.predict(&model._model, scratch, x, out, NULL)
    elif question == SUPPORT:
        model._engine.predict(&model._model, scratch, x, scratch.residual, <Support*>out)
    else:
        details.confidence = out if question == CONFIDENCE else NULL
        details.jacobian = out if question == JACOBIAN else NULL
        details.hessian = out if question == HESSIAN else NULL
        details.confidence_gradient = out if question == CONFIDENCE_GRADIENT else NULL
        model._engine.explain(&model._model, scratch, x, details)


cdef cnp.ndarray ask(LWPR model, Question question, object x, object out, Py_ssize_t table=-1):
    cdef cnp.ndarray inputs = as_doubles("x", x)
    cdef Py_ssize_t row, n_rows = count_rows(inputs, model.n_inputs)
    check_finite("x", inputs, model.n_inputs)
    cdef cnp.npy_intp[4] shape = [
        n_rows, 3 if question == SUPPORT else model.n_outputs, model.n_inputs, model.n_inputs
    ]
    cdef int n_axes = 2 + (question >= JACOBIAN) + (question == HESSIAN), single = n_rows < 0
    cdef cnp.ndarray result = result_array(out, n_axes - single, &shape[single], inputs)
    cdef const double* rows = data(inputs)
    cdef double* answers = data(result)
    cdef Py_ssize_t size = cnp.PyArray_SIZE(result) // max(n_rows, 1)
    acquire(model)
    model._python_scratch.support_table = table
    if single:
        answer(model, question, rows, answers)
    else:
        with nogil:
            for row in range(n_rows):
                answer(model, question, rows + row * model.n_inputs, answers + row * size)
    release(model)
    return result


cdef int bind_model(Model* model, object arena) except -1:
    arrays = arena.arrays
    model.config = layout.engine_config(arena)
    model.at = dict.fromkeys(MEMBERS["offsets"], 0) | arena.field.offsets | arena.region.offsets
    model.stream = <state.Stream*>data(arrays["stream"])
    model.tables = <state.Table*>data(arrays["tables"])
    model.records = data(arena.records)
    model.line = data(arena.line)
    model.index = data(arrays["index"])
    model.steepest = data(arrays["steepest"])
    model.step_width = data(arrays["step_width"])
    model.first_metric = data(arrays["first_metric"])
    model.first_root = data(arrays["first_root"])
    model.given_scale = data(arrays["given_scale"])
    model.inverse_scale = data(arrays["inverse_scale"])
    model.mean = data(arrays["mean"])
    model.variance = data(arrays["variance"])
    model.precision = data(arrays["precision"])
    model.lowest = data(arrays["lowest"])
    model.highest = data(arrays["highest"])
    model.resting = data(arrays["resting"])
    model.previous = data(arrays["previous"])
    model.smoothed = data(arrays["smoothed"])
    model.jitter = data(arrays["jitter"])
    model.noted_scale = data(arrays["noted_scale"])
    model.emphasis = data(arrays["emphasis"])
    model.emphasis_pull = data(arrays["emphasis_pull"])
    model.metric_scale = data(arrays["metric_scale"])
    model.trend_terms = <Py_ssize_t*>data(arena.trend_terms)
    model.trend_prior = data(arrays["trend_prior"])
    model.trend_origin = data(arrays["trend_origin"])
    model.region_metric = data(arrays["region_metric"])
    model.n_regions = data(arrays["n_regions"])
    model.regions = data(arena.region_records)
    model.mix = data(arrays["mix"])
    model.mix_errors = data(arrays["mix_errors"])
    return 0


cdef int bind_scratch(Scratch* scratch, dict arrays) except -1:
    scratch.sample = data(arrays["sample"])
    scratch.bounded = data(arrays["bounded"])
    scratch.steps = data(arrays["steps"])
    scratch.factors = data(arrays["factors"])
    scratch.terms = data(arrays["terms"])
    scratch.gains = data(arrays["gains"])
    scratch.region_shares = data(arrays["region_shares"])
    scratch.offset = data(arrays["offset"])
    scratch.pulled = data(arrays["pulled"])
    scratch.residual = data(arrays["residual"])
    scratch.totals = data(arrays["totals"])
    scratch.distances = data(arrays["distances"])
    scratch.spare_distances = data(arrays["spare_distances"])
    scratch.chosen = <int*>data(arrays["chosen"])
    scratch.chosen_distances = data(arrays["chosen_distances"])
    scratch.weights = data(arrays["weights"])
    scratch.support_table = -1
    scratch.lists = data(arrays["lists"])
    scratch.field_errors = data(arrays["field_errors"])
    scratch.fits = data(arrays["fits"])
    scratch.system = data(arrays["system"])
    scratch.gradients = data(arrays["gradients"])
    return 0
