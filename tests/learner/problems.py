"""Small regression problems, and the kinds of model that the tests run on them.

A test that needs several independent draws takes them from `seed`, `(1, seed)`, `(2, seed)` and so on.
"""

import numpy as np

import lwpr_c

KINDS = {
    "default": {},
    "one ridge": {"ridge": 0.1, "kernel": "bisquare"},
    "rls, full metric": {"learn_metric": "full", "meta_rate": 0.01},
    "pls": {"local": "pls"},
    "pls, learned": {"local": "pls", "learn_metric": "diagonal", "meta_rate": 0.01},
    "pls, reference": {"local": "pls", "blend": "reference", "cutoff": 0.001, "learn_metric": "full"},
    "pls, reference bisquare": {"local": "pls", "blend": "reference", "kernel": "bisquare"},
    "trend": {
        "input_scale": 0.6,
        "trend": [(0, 1), (2, 2), (1, 1)],
        "product_ridge": 1.0,
        "region_radius": 1.2,
    },
    "pls, trend": {"input_scale": 0.6, "local": "pls", "trend": True},
    "full table": {"max_fields": 12, "lists_from": 4, "metric": 4.0},
}


def waves(n_rows, n_inputs=3, n_outputs=2, seed=0, noise=0.05):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (n_rows, n_inputs))
    mixing = np.random.default_rng(99).normal(size=(n_inputs, n_outputs)) * 2 / np.sqrt(n_inputs)
    return x, np.sin(x @ mixing) + noise * rng.normal(size=(n_rows, n_outputs))


def trained(n_rows=1500, seed=0, **settings):
    model = lwpr_c.LWPR(3, 2, **settings)
    model.update(*waves(n_rows, seed=seed))
    return model


def cross(points):
    a, b = points.T
    return np.max([np.exp(-10 * a**2), np.exp(-50 * b**2), 1.25 * np.exp(-5 * (a**2 + b**2))], axis=0)


def noisy_cross(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (n_rows, 2))
    return x, (cross(x) + 0.1 * rng.normal(size=n_rows))[:, None]


def nmse(model, x, y):
    y = y.reshape(len(x), -1)
    return (((model.predict(x) - y) ** 2).mean(axis=0) / y.var(axis=0)).mean()
