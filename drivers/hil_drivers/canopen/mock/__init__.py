"""Mock CANopen nodes. Each takes its objects from an EDS file: the vendor's, or one in this folder."""
