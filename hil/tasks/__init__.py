"""What a rig does when it is run. Each kind has a folder, with its settings, controllers, score and picture."""
