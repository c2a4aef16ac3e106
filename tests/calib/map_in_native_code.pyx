"""What a controller does to use an orientation map inside the loop."""

from hil_calib._rotation cimport project_to_rotation
from lwpr_c.model cimport LWPR


def predict(LWPR model, const double[::1] angles_rad):
    cdef double rotation[9]
    with nogil:
        model.predict_sample(&angles_rad[0], rotation, NULL)
        project_to_rotation(rotation, rotation)
    return rotation
