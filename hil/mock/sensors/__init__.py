"""The device side of the gyro, the IMU and the vision link."""
