"""Bytes on a wire to SI values, and back."""
