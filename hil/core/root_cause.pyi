"""Used from Cython alone, through root_cause.pxd."""
