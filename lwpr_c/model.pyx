# cython: autotestdict=False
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

from lwpr_c.memory cimport bind_model, bind_scratch
from lwpr_c.state cimport LARGEST_VALUE, Details

import contextlib

import numpy as np

from lwpr_c import engine, layout, model_file, views
from lwpr_c.files import atomic_write
from lwpr_c.settings import resolve, with_metadata

cnp.import_array()

include "arguments.pxi"

cdef extern from * nogil:
    """
    #define lwpr_try_take(flag) (!__atomic_test_and_set(flag, __ATOMIC_ACQUIRE))
    #define lwpr_give_back(flag) __atomic_clear(flag, __ATOMIC_RELEASE)
    """
    bint try_take "lwpr_try_take"(char*)
    void give_back "lwpr_give_back"(char*)

cdef enum Quantity:
    PREDICTION, SUPPORT, CONFIDENCE, JACOBIAN, CONFIDENCE_GRADIENT, HESSIAN

cdef Py_ssize_t ROWS_PER_SIGNAL_CHECK = 4096  # Ctrl-C then waits a fraction of a second for an arm's model.


cdef class LWPR:
    """Locally weighted regression from `n_inputs` to `n_outputs`, learned sample by sample in fixed memory.

    The model is a blend of local linear models, called fields. Every keyword is optional, and None stands for its
    default. Give `input_scale` if you know it. Methods that take `x` take one sample, of shape (n_inputs,), or rows,
    of shape (rows, n_inputs).

    Parameters
    ----------
    n_inputs : int
        The number of inputs, at most 4096.
    n_outputs : int
        The number of outputs, at most 4096.
    isa : str, optional
        One of `lwpr_c.instruction_sets()`. By default it is the one that LWPR_C_ISA names, or else the fastest.
    local : {"auto", "rls", "pls"}, default "auto"
        "rls" fits least squares on fields that all outputs share. "pls" fits projections on each output's own
        fields. "auto" takes "rls" up to 40 inputs.
    input_scale : float or array of shape (n_inputs,), optional
        Each input's typical spread. Without it, or where it is 0, the scale is taken from the stream.
    width : float or array of shape (n_inputs,), optional
        A new field's standard deviation in input units; inf spans an input. Give this or `metric`.
    metric : float or array of shape (n_inputs,) or (n_inputs, n_inputs), optional
        A new field's distance metric D on scaled inputs, by default 6.3 / n_inputs. Zeros stay zero.
    learn_metric : {"auto", "off", "narrow", "diagonal", "full"}, optional
        "narrow" shrinks fields as their data grows, and "auto" also learns which inputs to be narrow along.
        "diagonal" and "full" descend each field's leave-one-out error. The default is "off" if `width` or `metric`
        is given, and otherwise "auto" for rls and "narrow" for pls.
    step_width : float or array of shape (n_inputs,), optional
        For an input at whose zero the output jumps, the jump's width in input units, and 0 for any other.
        It needs `input_scale`.
    kernel : {"gaussian", "bisquare"}, default "gaussian"
        How a field's activation falls with distance.
    max_fields : int, default 500
        The size of a table of fields. There is one table for rls, and one for each output for pls.
    max_active : int, default 32
        The most fields of a table that learn from one sample.
    lists_from : int, default 2000
        A table with this many fields keeps neighbour lists, which save time along a smooth path.
    w_gen : float, default 0.3
        A sample that activates no field this much gets a new one.
    w_prune : float, optional
        Of two fields that are both this active, one is dropped; 1 turns that off. The default is 0.8, or
        w_gen ** (1 / 6) if that is larger.
    cutoff : float, optional
        A field learns only above this activation, by default 0.6 * w_gen.
    blend : {"smooth", "reference"}, default "smooth"
        With pls, "reference" predicts by the formulas of the reference LWPR library.
    extrapolation : float, default 0.15
        Inputs and predictions are held within this part of their range beyond the values seen; inf for no bound.
    forgetting_start : float, default 0.9998
        A new field's forgetting factor, for each unit of activation.
    forgetting_end : float, default 0.99999
        The forgetting factor that a field tends to.
    forgetting_anneal : float, default 0.9999
        The part of the way between the two that is left after each unit of activation.
    adaptive : bool, default True
        Whether to discount standstill, skip lone glitches, and relearn after a change of the plant.
    change_caution : float, default 4.0
        How far swings in the error raise the threshold for noticing a change. Lower values notice more.
    ridge : float, optional
        With rls, the ridge of one plain regression in each field. By default four ridges are mixed.
    max_projections : int, optional
        With pls, the most projections of a field: by default 6, and never more than n_inputs.
    add_threshold : float, default 0.9
        With pls, a projection is added while the last one cuts the error below this ratio.
    metric_rate : float, default 1.0
        The rate of the "diagonal" and "full" descents. It has no units.
    meta_rate : float, default 0.0
        The rate at which that rate adapts. About 0.1 is a good start.
    penalty : float, default 1e-07
        The cost of a large D in those descents.
    trend : bool or sequence of pairs of int, default False
        True fits a constant, the inputs and their steps under the fields. Pairs of inputs add their products.
        It needs `input_scale`.
    trend_ridge : float, default 10.0
        The ridge on the trend's scaled single terms, in samples.
    product_ridge : float, default 150.0
        The ridge on the trend's products, in samples.
    region_radius : float or array of shape (n_inputs,), optional
        How far one set of the trend's coefficients reaches, in input units; inf spans an input. The default is
        1.5 * sqrt(n_inputs) * input_scale.
    max_regions : int, default 16
        The most regions of the trend. After these, the nearest region takes what is new.
    label : str, default ""
        Your own text, of at most 1000 characters, which is saved with the model.
    metadata : dict, optional
        Your own dictionary, of what JSON can hold, which is saved with the model.

    Raises
    ------
    ValueError
        If a setting is unknown or out of range, or the model would take over 4 GiB.

    Examples
    --------
    >>> model = LWPR(1, 1, width=0.2)
    >>> x = np.random.default_rng(0).uniform(-1, 1, (1000, 1))
    >>> model.update(x, x**2)
    >>> model.predict([0.7]).round(1)
    array([0.5])
    """

    def __cinit__(self, n_inputs, n_outputs, *, isa=None, _arena=None, **settings):
        self.isa = engine.choose_isa(isa)
        self._engine = <Engine*>PyCapsule_GetPointer(engine.load_engine(self.isa), b"lwpr_c.Engine")
        self._python_lock = PyThread_allocate_lock()
        if not self._python_lock:
            raise MemoryError()
        self._arena = arena = _arena or layout.Arena(resolve(n_inputs, n_outputs, settings))
        self.n_inputs, self.n_outputs = arena.settings.n_inputs, arena.settings.n_outputs
        self._model.config = arena.config
        self._model.at = arena.field.offsets | arena.region.offsets
        bind_model(&self._model, arena.model.addresses(arena.memory))
        self._scratch_memory = layout.allocate(arena.scratch), layout.allocate(arena.scratch)
        bind_scratch(&self._native_scratch, arena.scratch.addresses(self._scratch_memory[0]))
        bind_scratch(&self._python_scratch, arena.scratch.addresses(self._scratch_memory[1]))
        self._native_scratch.search.support_table = -1
        self._engine.reindex(&self._model)

    def __dealloc__(self):
        if self._python_lock:
            PyThread_free_lock(self._python_lock)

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
        return evaluate(self, PREDICTION, x, out)

    def confidence(self, x, out=None):
        """The standard deviation of a new measurement about the prediction: (n_outputs,) for each sample."""
        return evaluate(self, CONFIDENCE, x, out)

    def jacobian(self, x, out=None):
        """The prediction's first derivatives: (n_outputs, n_inputs) for each sample."""
        return evaluate(self, JACOBIAN, x, out)

    def hessian(self, x, out=None):
        """The prediction's second derivatives: (n_outputs, n_inputs, n_inputs) for each sample."""
        return evaluate(self, HESSIAN, x, out)

    def confidence_gradient(self, x, out=None):
        """The first derivatives of `confidence`: (n_outputs, n_inputs) for each sample."""
        return evaluate(self, CONFIDENCE_GRADIENT, x, out)

    def support(self, x, output=None):
        """The largest activation, that field's sample count, and the trust that a controller may have.

        With local="pls" each output has its own fields: this is the least support, unless `output` names one.
        """
        table = -1 if output is None else views.locate(self._arena.settings, output)[0]
        return views.Support(*evaluate(self, SUPPORT, x, None, table).T)

    def fields(self, output=0):
        """A read-only copy of the fields that serve one output."""
        with _Locked(self):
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
        with _Locked(self):
            refuse_if_lent(self)
            self._arena.settings = with_metadata(self._arena.settings, metadata)

    @property
    def n_fields(self):
        """Fields in use; with local="pls", summed over the outputs."""
        return self.count_fields()

    @property
    def n_regions(self):
        """The number of the trend's regions in use."""
        return int(self._model.n_regions[0])

    @property
    def n_samples(self):
        """All the samples that the model was given, including those that it skipped."""
        return int(self._model.stream.n_samples)

    @property
    def n_skipped(self):
        """Lone samples that lay so far outside all others that they were taken for glitches."""
        return int(self._model.stream.n_skipped)

    @property
    def n_pruned(self):
        """Fields that were dropped because they overlapped another."""
        return int(self._arena.tables["n_pruned"].sum())

    @property
    def n_replaced(self):
        """Fields that gave way to new ones in a full table."""
        return int(self._arena.tables["n_replaced"].sum())

    @property
    def n_changes(self):
        """Changes of the plant that the model has noticed."""
        return int(self._model.detector.n_changes)

    @property
    def nbytes(self):
        """All the memory that the model will ever use."""
        return self._arena.nbytes

    @contextlib.contextmanager
    def lent(self):
        """Lend the model to one native thread. Meanwhile Python may read it, but `update` raises."""
        with _Locked(self):
            refuse_if_lent(self)
            self._is_lent = True
        try:
            yield self
        finally:
            self._is_lent = False

    def copy(self):
        """An independent model with the same state."""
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
    if model._lock_depth and model._lock_holder == thread:
        model._lock_depth += 1
        return
    if not PyThread_acquire_lock(model._python_lock, NOWAIT_LOCK):
        with nogil:
            PyThread_acquire_lock(model._python_lock, WAIT_LOCK)
    while not try_take(&model._in_use):
        pass
    model._lock_holder, model._lock_depth = thread, 1


cdef inline void release(LWPR model) noexcept:
    model._lock_depth -= 1
    if model._lock_depth == 0:
        give_back(&model._in_use)
        PyThread_release_lock(model._python_lock)


@cython.final
cdef class _Locked:
    cdef LWPR model

    def __init__(self, LWPR model not None):
        self.model = model

    def __enter__(self):
        acquire(self.model)

    def __exit__(self, *exception):
        release(self.model)


cdef int refuse_if_lent(LWPR model) except -1:
    if model._is_lent:
        raise RuntimeError("the model is already lent to a native thread")
    return 0


cdef object snapshot(LWPR model):
    arena = layout.Arena(model._arena.settings)
    with _Locked(model):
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


cdef inline void evaluate_row(LWPR model, Quantity quantity, const double* x, double* out) noexcept nogil:
    cdef Details details
    cdef Scratch* scratch = &model._python_scratch
    if quantity == PREDICTION:
        model._engine.predict(&model._model, scratch, x, out, NULL)
    elif quantity == SUPPORT:
        model._engine.predict(&model._model, scratch, x, scratch.residual, <Support*>out)
    else:
        details.confidence = out if quantity == CONFIDENCE else NULL
        details.jacobian = out if quantity == JACOBIAN else NULL
        details.hessian = out if quantity == HESSIAN else NULL
        details.confidence_gradient = out if quantity == CONFIDENCE_GRADIENT else NULL
        model._engine.explain(&model._model, scratch, x, details)


cdef cnp.ndarray evaluate(LWPR model, Quantity quantity, object x, object out, Py_ssize_t table=-1):
    cdef cnp.ndarray inputs = as_doubles("x", x)
    cdef Py_ssize_t row, n_rows = count_rows(inputs, model.n_inputs)
    check_finite("x", inputs, model.n_inputs)
    cdef cnp.npy_intp[4] shape = [
        n_rows, 3 if quantity == SUPPORT else model.n_outputs, model.n_inputs, model.n_inputs
    ]
    cdef int n_axes = 2 + (quantity >= JACOBIAN) + (quantity == HESSIAN), single = n_rows < 0
    cdef cnp.ndarray result = result_array(out, n_axes - single, &shape[single], inputs)
    cdef const double* rows = data(inputs)
    cdef double* results = data(result)
    cdef Py_ssize_t size = cnp.PyArray_SIZE(result) // max(n_rows, 1)
    acquire(model)
    model._python_scratch.search.support_table = table
    if single:
        evaluate_row(model, quantity, rows, results)
    else:
        with nogil:
            for row in range(n_rows):
                evaluate_row(model, quantity, rows + row * model.n_inputs, results + row * size)
    release(model)
    return result
