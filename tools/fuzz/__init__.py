"""Fuzzes the native wire parsers under AddressSanitizer. From tools/: python -m fuzz [--seconds S]."""
