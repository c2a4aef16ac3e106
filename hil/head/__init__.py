"""A head with a neck and eyes: which joints they are, its calibration file, and the check of its zero."""
