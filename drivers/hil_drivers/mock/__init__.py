"""What mock devices are built from. Nothing that drives a real device imports this package."""
