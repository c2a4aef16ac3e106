# The learner's numerics. Nothing here allocates, waits or needs the GIL.
# A constant that is marked "By trial" follows from no theory. It gives good results on the recordings of
# docs/benchmarks.md and on simulated arms, and need not be the best value. Its comment says what it trades off.

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY, exp, fabs, log, pow, sqrt, tanh
from libc.string cimport memcmp, memcpy, memset

from lwpr_c.engine.interface cimport Engine
from lwpr_c.memory cimport GROUP_SIZE, LANES, MAX_SCORED, N_CANDIDATES, N_FIRST_SAMPLES, N_SHARES, Model, Scratch
from lwpr_c.state cimport (
    LARGEST_VALUE,
    Details,
    Detector,
    Field,
    Line,
    Projection,
    Region,
    RelevanceSteps,
    Stream,
    Support,
    Table,
    UsualErrors,
)

include "vectors.pxi"
include "inputs.pxi"
include "stream.pxi"
include "glitch.pxi"
include "scan.pxi"
include "choose.pxi"
include "kernel.pxi"
include "neighbours.pxi"
include "moments.pxi"
include "line.pxi"
include "line_share.pxi"
include "trend.pxi"
include "predict.pxi"
include "explain.pxi"
include "explain_trend.pxi"
include "change.pxi"
include "fields.pxi"
include "relevance.pxi"
include "metric.pxi"
include "ridge.pxi"
include "mix.pxi"
include "rls.pxi"
include "pls.pxi"
include "start.pxi"
include "learn.pxi"

cdef Engine engine = Engine(learn=learn, predict=predict, explain=explain, reindex=reindex)
capsule = PyCapsule_New(&engine, b"lwpr_c.Engine", NULL)
