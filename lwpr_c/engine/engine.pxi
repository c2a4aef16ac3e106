# The learner's numerics. Nothing here allocates, waits or needs the GIL.

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY, exp, fabs, log, sqrt, tanh
from libc.string cimport memcmp, memcpy, memset

from lwpr_c.state cimport (
    LANES, MOST_JUDGED, Details, Engine, Field, Model, Projection, Region, Scratch, Stream, Support, Table
)

include "vectors.pxi"
include "intake.pxi"
include "stream.pxi"
include "scan.pxi"
include "choose.pxi"
include "kernel.pxi"
include "neighbours.pxi"
include "trend.pxi"
include "predict.pxi"
include "explain.pxi"
include "explain_trend.pxi"
include "change.pxi"
include "fields.pxi"
include "emphasis.pxi"
include "metric.pxi"
include "ridge.pxi"
include "mix.pxi"
include "rls.pxi"
include "pls.pxi"
include "learn.pxi"

cdef Engine engine = Engine(learn, predict, explain, reindex)
capsule = PyCapsule_New(&engine, b"lwpr_c.Engine", NULL)
