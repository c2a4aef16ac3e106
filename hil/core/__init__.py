"""What runs in every cycle, whatever the task: clock, estimator, guard and the loop itself."""
