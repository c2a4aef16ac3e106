"""Used from Cython alone, through actuator.pxd."""
