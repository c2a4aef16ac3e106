"""An Xsens unit while it measures. unit.py holds its settings and answers the handshake."""

from libc.math cimport M_PI, asin, atan2, rint, sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from hil_drivers.cycle cimport clamp
from hil_drivers.mock.faults cimport FROZEN_IMU
from hil_drivers.mock.noise cimport normal
from hil_drivers.mock.plant cimport Plant
from hil_drivers.mock.stream cimport MockSampler
from hil_drivers.packing cimport byte_sum, float32_word, put_big_endian
from hil_drivers.sensors.xsens_decoder cimport (
    ACCELERATION, COUNTER, EAST_NORTH_UP, EULER, FIXED_12_20, FIXED_16_32, FLOAT32, MATRIX,
    NORTH_EAST_DOWN, QUATERNION, RATE, SAMPLE_TIME, item_size, real_size,
)

import os
from contextlib import suppress

import numpy as np

from hil_drivers.sensors.imu.mock.unit import XsensUnit

ctypedef void (*Product)(double* result, const double* first, const double* second) noexcept nogil
ctypedef void (*Conversion)(double* result, const double* source) noexcept nogil
ctypedef void (*Turn)(double* quaternion, const double* rate, double seconds) noexcept nogil

cdef double GRAVITY_M_S2 = 9.81


cdef class MeasuringUnit(MockSampler):
    cdef Product multiply, turn_between
    cdef Conversion to_matrix
    cdef Turn turn
    cdef object unit
    cdef const double[::1] body  # Its quaternion.
    cdef double heading[4]
    cdef double mounting[4]
    cdef double noise_rad, step_s
    cdef double orientation[4]  # The sensor's in the north-west-up world, without noise.
    cdef double previous[4]  # One step earlier.
    cdef double reported[4]
    cdef uint8_t[::1] blank  # The packet without its values; empty while the unit does not measure.
    cdef int[:, ::1] items  # Each one's identifier and place.

    def __init__(self, port, faults, rng, settings, mock, body, Plant plant):
        super().__init__(port, faults, rng, settings.rate_hz, settings.latency_s, settings.byte_s)
        self.unit = XsensUnit(settings, mock.legacy)
        self.multiply = <Product>plant.physics_function("mju_mulQuat")
        self.turn_between = <Product>plant.physics_function("mju_subQuat")
        self.to_matrix = <Conversion>plant.physics_function("mju_quat2Mat")
        self.turn = <Turn>plant.physics_function("mju_quatIntegrate")
        self.body = body.xquat
        self.heading = [np.cos(mock.heading_rad / 2), 0, 0, np.sin(mock.heading_rad / 2)]
        cdef double[::1] mounting = np.ravel(settings.mounting).astype(float)
        (<Conversion>plant.physics_function("mju_mat2Quat"))(self.mounting, &mounting[0])
        self.noise_rad, self.step_s = mock.noise_rad, plant.step_s
        self.follow_body()
        self.follow_body()
        self.adopt_settings()

    cdef void adopt_settings(self):
        blank, items = self.unit.packet()
        self.blank = np.frombuffer(blank, np.uint8).copy()
        self.items = np.array(items, np.intc).reshape(-1, 2)
        self.period_s = 1 / self.unit.rate_hz
        self.last_number = 2 ** 62  # The next step numbers the samples by the new period.

    cdef void receive(self, double now_s, double wall_to_world_s) noexcept nogil:
        cdef uint8_t received[256]
        cdef int count = self.read(received, sizeof(received))
        MockSampler.receive(self, now_s, wall_to_world_s)
        if count > 0:
            with gil:
                reply = self.unit.reply(received[:count])
                self.adopt_settings()
                self.n_queued = 0
                with suppress(OSError):
                    os.write(self.fd, reply)

    cdef void follow_body(self) noexcept nogil:
        cdef double in_room[4]
        memcpy(self.previous, self.orientation, sizeof(self.previous))
        self.multiply(in_room, &self.body[0], self.mounting)
        self.multiply(self.orientation, self.heading, in_room)

    cdef void step(self, double now_s) noexcept nogil:
        if not self.faults.is_on(FROZEN_IMU, now_s):
            self.follow_body()
        MockSampler.step(self, now_s)

    cdef int compose(self, uint8_t* packet, int64_t number, double now_s) noexcept nogil:
        cdef int size = self.blank.shape[0], index
        cdef double error[3]
        if size == 0:
            return 0
        for index in range(3):
            error[index] = normal(&self.noise)
        memcpy(self.reported, self.orientation, sizeof(self.reported))
        self.turn(self.reported, error, self.noise_rad)
        memcpy(packet, &self.blank[0], size)
        for index in range(self.items.shape[0]):
            self.put_item(self.items[index, 0], packet + self.items[index, 1], number, now_s)
        packet[size - 1] = -byte_sum(packet + 1, size - 2)
        return size

    cdef void put_item(self, int identifier, uint8_t* data, int64_t number, double now_s) noexcept nogil:
        cdef int kind = identifier & 0xFFF0, index
        cdef double values[9]
        cdef double matrix[9]
        if kind == COUNTER:
            put_big_endian(data, number, 2)
        elif kind == SAMPLE_TIME:
            put_big_endian(data, <uint64_t>(1e4 * self.own_clock_s(now_s)), 4)
        elif kind in (RATE, ACCELERATION, QUATERNION, MATRIX, EULER):
            if kind == RATE:
                self.turn_between(values, self.orientation, self.previous)
                for index in range(3):
                    values[index] /= self.step_s
            elif kind == ACCELERATION:
                self.to_matrix(matrix, self.orientation)
                for index in range(3):
                    values[index] = GRAVITY_M_S2 * matrix[6 + index]
            else:
                self.describe(identifier, self.reported, values)
            for index in range(item_size(identifier) // real_size(identifier)):
                put_real(identifier, data + index * real_size(identifier), values[index])

    cdef void describe(self, int identifier, const double* north_west_up, double* values) noexcept nogil:
        """An orientation in the form and the world frame that an identifier asks for."""
        cdef double world[4]
        cdef double matrix[9]
        cdef int index
        world[:] = [1, 0, 0, 0]
        if identifier & 0xC == EAST_NORTH_UP:
            world[:] = [sqrt(0.5), 0, 0, sqrt(0.5)]
        elif identifier & 0xC == NORTH_EAST_DOWN:
            world[:] = [0, 1, 0, 0]
        self.multiply(values, world, north_west_up)
        self.to_matrix(matrix, values)
        if identifier & 0xFFF0 == MATRIX:
            for index in range(9):
                values[index] = matrix[3 * (index % 3) + index // 3]
        elif identifier & 0xFFF0 == EULER:
            values[0] = atan2(matrix[7], matrix[8]) * 180 / M_PI
            values[1] = -asin(clamp(matrix[6], -1, 1)) * 180 / M_PI
            values[2] = atan2(matrix[3], matrix[0]) * 180 / M_PI


cdef void put_real(int identifier, uint8_t* data, double value) noexcept nogil:
    cdef uint64_t word
    if identifier & 3 == FLOAT32:
        word = float32_word(value)
    elif identifier & 3 == FIXED_12_20:
        word = <int64_t>rint(value * 1048576.0)
    elif identifier & 3 == FIXED_16_32:
        word = <int64_t>rint(value * 4294967296.0)
        word = word << 16 | (word >> 32 & 0xFFFF)
    else:
        memcpy(&word, &value, 8)
    put_big_endian(data, word, real_size(identifier))
