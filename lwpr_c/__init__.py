"""Locally weighted regression in fixed memory."""
