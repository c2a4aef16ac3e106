"""The CAN link, and what all drives on it share. Their protocols are families of their own."""
