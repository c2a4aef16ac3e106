"""Shows a run or a log in a browser, with viser."""
