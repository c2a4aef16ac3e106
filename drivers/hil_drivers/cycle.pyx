"""The loop's modes and fault codes, as Python enums. The definitions are in cycle.pxd."""
