"""Controllers: from waypoints to desired states, and from desired states to torques."""
