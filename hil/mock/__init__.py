"""The mock back end: a MuJoCo model behind the mock of each link and sensor. Only its entry point leads here."""
