import numpy as np
from numpy.typing import NDArray

def project_rows(matrices: NDArray[np.float64], rotations: NDArray[np.float64]) -> bool: ...
