import numpy as np

LIMITS_DTYPE: np.dtype[np.void]
