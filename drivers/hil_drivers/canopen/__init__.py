"""CANopen drives: CiA 402 servo drives and CiA 408 hydraulic axes."""
