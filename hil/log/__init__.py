"""The MCAP log of every cycle: writing it beside the loop, and reading it back."""
