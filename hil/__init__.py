"""The real-time loop, its guard, controllers, log and mock hardware."""
