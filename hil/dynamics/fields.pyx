"""LWPR fields for what physics leaves, which count only as far as they have helped on data that they had not seen."""

cimport cython
from libc.math cimport fmax, fmin

from lwpr_c.model cimport OK, Support

import numpy as np

cdef double WINDOW_S = 10  # Over which their help is judged.
cdef double FULL_TRUST = 0.55  # LWPR's trust never reaches 1, and dips to about this beside a new field.
cdef double DOUBT = 0.02  # A correction with less than this share of the error's variance could be luck.
cdef double LEVEL_S = 2  # Errors count in proportion to those of this last while, or the first large ones would rule.


cdef inline double fraction(double value) noexcept nogil:
    return fmax(0, fmin(value, 1))


cdef void share_out(const Moments* m, double* shares) noexcept nogil:
    """A step towards the convex combination of physics and the two corrections that has the least error."""
    cdef double rr = m.rr + DOUBT * m.ee, ww = m.ww + DOUBT * m.ee, moved
    if m.ee < 1e-100:
        return
    shares[0] = fmin(fraction((m.er - shares[1] * m.rw) / rr), 1 - shares[1])
    shares[1] = fmin(fraction((m.ew - shares[0] * m.rw) / ww), 1 - shares[0])
    if m.ww == 0:
        return
    # Where the two add up to one, only this moves them.
    moved = (m.er - m.ew - shares[0] * (rr - m.rw) + shares[1] * (ww - m.rw)) / (rr + ww - 2 * m.rw)
    moved = fmax(-shares[0], fmin(moved, shares[1]))
    shares[0] += moved
    shares[1] -= moved


@cython.final
cdef class Fields:
    def __init__(self, LWPR lwpr not None, int n_joints):
        self.lwpr, self.n_joints, self.learns_whole = lwpr, n_joints, lwpr.n_outputs > n_joints
        self.moments = np.zeros((n_joints, sizeof(Moments) // sizeof(double)))
        self.shares, self.outputs = np.zeros((n_joints, 2)), np.zeros(2 * n_joints)

    cdef double guess(self, const double* state, double* guessed) noexcept nogil:
        """Write their outputs, and return how far to trust them: 1 among their data and 0 far from it."""
        cdef Support support
        return fraction(support.trust / FULL_TRUST) if self.lwpr.predict_sample(state, guessed, &support) == OK else 0

    cdef void correct(self, const double* state, double* torques) noexcept nogil:
        """Add their share to physics' torques."""
        cdef int j, n = self.n_joints
        cdef double trust = self.guess(state, &self.outputs[0])
        for j in range(n):
            torques[j] += trust * (
                self.shares[j, 0] * self.outputs[j] + self.shares[j, 1] * (self.outputs[n + j] - torques[j])
            )

    cdef void judge(
        self, const double* torques, const double* predicted, const double* guessed, double trust, double span_s
    ) noexcept nogil:
        """Update the shares. Neither physics' prediction nor the fields' guess may have seen a sample near this one."""
        cdef int j, n = self.n_joints
        cdef double gain = span_s / WINDOW_S, e, r, w, weight
        cdef Moments* m
        for j in range(n):
            e, r = torques[j] - predicted[j], trust * guessed[j]
            w = trust * (guessed[n + j] - predicted[j]) if self.learns_whole else 0
            m = <Moments*>&self.moments[j, 0]
            m.level += span_s / LEVEL_S * (e * e - m.level)
            weight = 1 / (m.level + 1e-30)
            m.ee += gain * (weight * e * e - m.ee)
            m.er += gain * (weight * e * r - m.er)
            m.ew += gain * (weight * e * w - m.ew)
            m.rr += gain * (weight * r * r - m.rr)
            m.rw += gain * (weight * r * w - m.rw)
            m.ww += gain * (weight * w * w - m.ww)
            share_out(m, &self.shares[j, 0])

    cdef void learn(self, const double* state, const double* torques, const double* predicted) noexcept nogil:
        """`predicted` is by physics as it is now."""
        cdef int j, n = self.n_joints
        for j in range(n):
            self.outputs[j], self.outputs[n + j] = torques[j] - predicted[j], torques[j]
        self.lwpr.learn_sample(state, &self.outputs[0])
