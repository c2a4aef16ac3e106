"""Named columns of numbers, and reading them from delimited text as people save it."""
