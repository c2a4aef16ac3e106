"""The struct in limits.pxd, as NumPy sees it."""

import numpy as np

cdef Limits _limits
cdef Limits[::1] _view = <Limits[:1]>&_limits
LIMITS_DTYPE = np.asarray(_view).dtype
