"""Joints made of a valve, a cylinder, an encoder and a force sensor, each a CANopen node of its own."""
