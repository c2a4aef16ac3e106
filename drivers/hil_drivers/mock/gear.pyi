"""Used from Cython alone, through gear.pxd."""
