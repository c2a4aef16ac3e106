"""Analog rate gyros on a converter."""
