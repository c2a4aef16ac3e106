"""The device side of every protocol, over a MuJoCo model. Controllers see only what the drivers deliver."""
