"""The HTML report of one log, or of two side by side."""
