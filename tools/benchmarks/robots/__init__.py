"""Whole-body reaching, and the arm's inverse dynamics beside its rivals."""
