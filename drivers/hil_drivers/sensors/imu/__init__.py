"""Xsens IMUs. Their protocol is one folder up, in xbus.py and xsens_decoder.pyx."""
