"""The link from a camera computer, whose own end is hil_drivers/vision_sender.py."""
