"""Each target works one model of random settings, and returns how many samples or files it accepted."""

from random import Random
from typing import Any

import numpy as np

import lwpr_c
from fuzz import red_zones
from fuzz.mutation import mutated
from lwpr_c import LWPR, model_file
from lwpr_c.layout import Array

# On both sides of each vector width, and of the padding.
SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 16, 17)
AWKWARD = (-1, 0, 0.5, 1, 2, 7, 8, 9, 1e9, -1e9, 2.0**53, 2.0**63, 1e199, -1e199, 1e300)


def random_model(random: Random) -> LWPR:
    n_inputs, local = random.choice(SIZES), random.choice(("rls", "pls"))
    settings: dict[str, Any] = {
        "local": local,
        "isa": random.choice(lwpr_c.instruction_sets()),
        "kernel": random.choice(("gaussian", "bisquare")),
        "metric": random.choice((0, 1, 30, 30, 300)) / n_inputs * random.choice((1, 1, np.eye(n_inputs))),
        "learn_metric": random.choice(("auto", "auto", "off", "narrow", "diagonal", "full")),
        "meta_rate": random.choice((0, 0.1)),
        "max_fields": random.choice((1, 2, 7, 8, 9, 16, 17, 64, 65)),
        "max_active": random.choice((1, 3, 32, 100)),
        "lists_from": random.choice((1, 5, 2000)),
        "w_prune": random.choice((0.35, None)),
        "cutoff": random.choice((0, None)),
        "adaptive": random.random() < 0.8,
        "ridge": random.choice((None, None, 0.1)),
        "max_projections": random.choice((1, 2, 7, 8, 17)),
        "add_threshold": random.choice((0.9, 1)),
        "blend": random.choice(("smooth", "reference")) if local == "pls" else "smooth",
    }
    if random.random() < 0.6:
        pairs = [random.choices(range(n_inputs), k=2) for _ in range(random.randint(0, 6))]
        settings |= {
            "input_scale": 0.6,
            "step_width": random.choices((0, 0.05), k=n_inputs),
            "trend": random.choice((False, pairs, pairs)),
            "region_radius": random.choice((0.5, 5)),
            "max_regions": random.choice((1, 3, 8)),
        }
    return LWPR(n_inputs, random.choice(SIZES[:-2]), **settings)


def random_stream(model: LWPR, n_rows: int, random: Random) -> tuple[Array, Array]:
    """A path or scattered samples, with a few spikes, and a change of the plant for the last quarter."""
    rng = np.random.default_rng(random.getrandbits(32))
    x = np.sin(np.outer(np.arange(n_rows), rng.uniform(0, random.choice((0.1, 100)), model.n_inputs)))
    y = np.sin(x @ rng.normal(size=(model.n_inputs, model.n_outputs)))
    y[3 * n_rows // 4 :] += 3
    x[rng.integers(n_rows, size=2)] *= random.choice((1, 1, 1, 50, 1e29))
    return x, y + 0.01 * rng.normal(size=y.shape)


def use(model: LWPR, x: Array, y: Array) -> None:
    for rows in np.array_split(np.arange(len(x)), 2):
        model.update(x[rows], y[rows])
        queries = np.vstack([x[rows[-3:]], 5 * x[:1]])
        for query in (model.predict, model.support, model.confidence, model.jacobian, model.hessian):
            query(queries)
        model.confidence_gradient(queries[0])
    red_zones.check_records(model)


def learner(random: Random) -> int:
    model = random_model(random)
    x, y = random_stream(model, 600, random)
    model.hessian(x[0])  # An empty model answers too.
    use(model, x[:400], y[:400])
    model.save("model.lwpr")
    loaded = lwpr_c.load("model.lwpr", isa=model.isa)
    for each in (model, loaded):
        use(each, x[400:], y[400:])
    assert loaded.to_bytes() == model.to_bytes()
    return model.n_samples


def damaged(data: bytes, random: Random) -> bytes:
    """Mostly under a valid checksum, so that the damage reaches the engine."""
    if random.random() < 0.1:
        return mutated(data, random)
    contents = model_file.unpack(data)
    for name in random.sample(sorted(contents.arrays), random.choice((1, 3, 6))):
        array = contents.arrays.pop(name).copy()
        if array.size and random.random() < 0.9:
            array.flat[random.choice((slice(None), random.randrange(array.size)))] = random.choice(AWKWARD)
            contents.arrays[name] = array
    if random.random() < 0.3:
        other = random_model(random).settings
        name = random.choice(sorted(other))
        contents.settings[name] = other[name]
    return model_file.pack(contents)


def damaged_model_file(random: Random) -> int:
    model, n_accepted = random_model(random), 0
    x, y = random_stream(model, 120, random)
    model.update(x[:80], y[:80])
    data = model.to_bytes()
    for _ in range(5):
        try:
            loaded = lwpr_c.from_bytes(damaged(data, random), isa=model.isa)
        except ValueError:
            continue
        use(loaded, *random_stream(loaded, 40, random))
        n_accepted += 1
    return n_accepted


TARGETS = (learner, damaged_model_file)
