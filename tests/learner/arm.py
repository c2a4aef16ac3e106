"""A planar arm with point masses and friction, whose inverse dynamics the tests learn."""

import numpy as np

RATE_HZ = 480


def motion(seconds, n_joints=3, *, seed=0, centre=0.0):
    """Rows of positions, velocities and accelerations: a 0.5 Hz pattern under a slow drift."""
    rng = np.random.default_rng(seed)
    t = np.arange(int(seconds * RATE_HZ))[:, None, None] / RATE_HZ
    omega = (
        2 * np.pi * np.stack([np.full(n_joints, 0.5), np.ones(n_joints), rng.uniform(0.05, 0.2, n_joints)])
    )
    amplitude = np.array([[0.5], [0.12], [0.2]])
    phase = omega * t + rng.uniform(0, 2 * np.pi, omega.shape)
    position = centre + (amplitude * np.sin(phase)).sum(axis=1)
    velocity = (amplitude * omega * np.cos(phase)).sum(axis=1)
    return np.hstack([position, velocity, -(amplitude * omega**2 * np.sin(phase)).sum(axis=1)])


def torques(x, payload_kg=0.0):
    q, qd, qdd = np.split(x, 3, axis=1)
    masses = np.ones(q.shape[1])
    masses[-1] += payload_kg
    angle, rate, acceleration = (np.cumsum(part, axis=1) for part in (q, qd, qdd))
    links = 0.3 * np.exp(1j * angle)
    tips = np.cumsum(links, axis=1)
    forces = masses * (np.cumsum(links * (1j * acceleration - rate**2), axis=1) + 9.81j)

    def outboard(values):
        return np.cumsum(values[:, ::-1], axis=1)[:, ::-1]

    rigid = (outboard(tips.conj() * forces) - (tips - links).conj() * outboard(forces)).imag
    return rigid + 0.3 * qd + 0.3 * np.tanh(5 * qd)


class Job:
    """Seventy seconds of one motion: a minute that a model comes to know, and what follows it."""

    def __init__(self, seed):
        self.seed = seed
        self.path = motion(70, seed=seed)
        self.known, self.later = np.split(self.path, [60 * RATE_HZ])

    def sensed(self, x, payload_kg=0.0, draw=0):
        """Inputs and torques with noise of 2 % of their spread at work. Each draw has its own noise."""
        x_noise, y_noise = (np.random.default_rng((2 * draw + i, self.seed)) for i in range(2))
        y = torques(x, payload_kg)
        return (
            x + 0.02 * self.path.std(axis=0) * x_noise.normal(size=x.shape),
            y + 0.02 * torques(self.path).std(axis=0) * y_noise.normal(size=y.shape),
        )
