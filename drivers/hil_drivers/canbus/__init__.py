"""Joints on CAN: CANopen CiA 408 and CiA 402 drives, and any drive that a DBC file describes."""
