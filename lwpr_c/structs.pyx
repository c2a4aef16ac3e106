"""The member names of the structs in state.pxd, in their order in memory."""

from lwpr_c.state cimport Field, Offsets, Projection, Region, Stream, Table

cdef Field field
cdef Projection projection
cdef Table table
cdef Stream stream
cdef Region region
cdef Offsets offsets

MEMBERS = {
    "field": tuple(<dict>field),
    "projections": tuple(<dict>projection),
    "tables": tuple(<dict>table),
    "stream": tuple(<dict>stream),
    "region": tuple(<dict>region),
    "offsets": tuple(<dict>offsets),
}
