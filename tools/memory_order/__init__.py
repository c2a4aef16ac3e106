"""Checks that the exchange between threads holds on a processor that reorders memory accesses."""
