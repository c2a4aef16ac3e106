"""Reading motions from the CSV files that people, planners and loggers write."""
