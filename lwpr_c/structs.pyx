# cython: autotestdict=False
"""The member names of the structs in state.pxd that Python reads, in their order in memory."""

from lwpr_c.state cimport Field, Projection, Region, Stream, Table

cdef Field field
cdef Projection projection
cdef Table table
cdef Stream stream
cdef Region region

MEMBERS = {
    "Field": tuple(<dict>field),
    "Projection": tuple(<dict>projection),
    "Table": tuple(<dict>table),
    "Stream": tuple(<dict>stream),
    "Region": tuple(<dict>region),
}
