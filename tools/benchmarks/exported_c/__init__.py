"""Exported C against Python: on this computer, on an emulated Cortex-M4F, and in the mock's loop."""
