"""The joints track a motion, with an inverse dynamics model that learns while it is used."""
