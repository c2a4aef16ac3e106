"""The built-in rig files, with the models and DBC files that they name."""
