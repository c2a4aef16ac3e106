"""Fuzzes the wire parsers and the learner under AddressSanitizer. From tools/: python -m fuzz [--seconds S]."""
