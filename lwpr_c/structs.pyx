# cython: autotestdict=False
"""The member names of the structs in state.pxd that Python reads, in their order in memory."""

from lwpr_c.state cimport Detector, Field, Line, Projection, Region, RelevanceSteps, Stream, Table, UsualErrors

cdef Field field
cdef Projection projection
cdef Table table
cdef Stream stream
cdef Line line
cdef RelevanceSteps relevance_steps
cdef Detector detector
cdef UsualErrors usual_errors
cdef Region region

MEMBERS = {
    "Field": tuple(<dict>field),
    "Projection": tuple(<dict>projection),
    "Table": tuple(<dict>table),
    "Stream": tuple(<dict>stream),
    "Line": tuple(<dict>line),
    "RelevanceSteps": tuple(<dict>relevance_steps),
    "Detector": tuple(<dict>detector),
    "UsualErrors": tuple(<dict>usual_errors),
    "Region": tuple(<dict>region),
}
