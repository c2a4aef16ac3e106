"""`hil.Dynamics` beside the textbook fit, on recordings of real robots."""
