import numpy as np

import lwpr_c


def test_learns_a_plane():
    x = np.random.default_rng(0).normal(size=(2000, 3))
    y = x @ [[1.0, 0], [2, 1], [0, -1]]
    model = lwpr_c.LWPR(3, 2)
    model.update(x, y)
    np.testing.assert_allclose(lwpr_c.from_bytes(model.to_bytes()).predict(x), y, atol=0.02)
