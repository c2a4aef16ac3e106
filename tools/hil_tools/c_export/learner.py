"""The tables of an `lwpr_c.LWPR`, from the arrays of its file (docs/model-files.md).

A float has 24 bits, so the tables count from an origin among the data, and inputs are in units of their scale.
"""

import numpy as np
from numpy.typing import NDArray

from hil.subject import Subject
from hil_tools.c_export.program import WORD_BYTES, Program
from lwpr_c import LWPR, model_file
from lwpr_c.layout import group, squared_distance
from lwpr_c.settings import LARGEST_VALUE, Settings, resolve, trend_terms

Floats = NDArray[np.float64]
Arrays = dict[str, Floats]

# As in the engine. The tests of agreement fail if one of them changes there.
STEP_HEIGHT = 0.6
TRUSTED_WEIGHT = 10

TOLERANCE = 1e-3  # Of an output's spread.
ROUNDING = 2.0**-24  # The most that a float is off, relative to its value.
LARGEST_FLOAT = float(np.finfo(np.float32).max)
FARTHEST_SCALES = 1e9  # To which an unbounded model extrapolates. A trend's products then stay finite.
LEAST_EXPONENT = -80.0  # Below about -87, expf underflows and sets errno.
# In spreads. A value within this of zero keeps its own origin, and a float holds it to a millionth of its spread.
NEAR_ZERO = 16
# Beyond this, rounding it to a float alone takes 3e-5 of its spread, which a steep model makes ten times larger.
FAR_FROM_ZERO = 500


def learner_program(model: LWPR) -> Program:
    program = Program(model.n_inputs, model.n_outputs, ["common.c"], remarks=_remarks(model))
    program.constants |= {"LARGEST_INPUT": LARGEST_VALUE, "LEAST_EXPONENT": LEAST_EXPONENT}
    program.code_bytes, program.ram_bytes, program.operations = 600, 1300, 100
    is_far_from_zero = add_learner(program, model)
    program.parts += ["learner.h", "learner.c"]
    if is_far_from_zero:
        program.parts += ["doubles.h", "doubles.c"]
        program.code_bytes += 1500
        program.ram_bytes += WORD_BYTES * model.n_outputs
        program.operations += 200 * (model.n_inputs + model.n_outputs)
    return program


def add_learner(program: Program, model: LWPR) -> bool:
    """Add all that predict_learner() needs. Returns whether floats are too coarse for its inputs or outputs."""
    keywords, arrays = model.settings, model_file.unpack(model.to_bytes()).arrays
    settings = resolve(keywords.pop("n_inputs"), keywords.pop("n_outputs"), keywords)
    tables = [group(arrays, f"fields{table}") for table in range(len(arrays["tables.n_fields"]))]
    fields = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    counts = [len(table["centre"]) for table in tables]
    n_regions = int(arrays["n_regions"][0])

    gain = np.where(arrays["inverse_scale"] > 0, arrays["inverse_scale"], 1)
    middle = np.median(fields["centre"], axis=0) if any(counts) else np.zeros(model.n_inputs)
    origin, input_offset = _origin(middle, arrays["inputs.variance"])
    output_origin, output_offset = _origin(model.predict(middle), arrays["outputs.variance"])
    # The shares of the regions add up to one, as do those of the fields. So either can take the outputs' origin.
    field_origin = np.zeros(model.n_outputs) if n_regions else output_origin
    levels = fields["mean_y"] + np.vecdot(fields["slope"], (fields["centre"] - fields["mean_x"])[:, None])
    levels -= np.repeat(field_origin.reshape(len(tables), -1), counts, axis=0)
    planes = np.concatenate([fields["slope"] / gain, levels[..., None]], axis=2)
    centres = (fields["centre"] - origin) * gain
    spreads = np.repeat(np.sqrt(arrays["outputs.variance"]).reshape(len(tables), -1), counts, axis=0)
    # A glitch leaves a field far from all, where nothing is asked.
    has_data = fields["weight"] > TRUSTED_WEIGHT
    _check_resolution(centres[has_data], planes[has_data], spreads[has_data])
    metrics = _metrics(fields["metric"], arrays["metric_scale"] / gain)
    has_one_metric = bool(np.all(metrics == metrics[:1]))
    input_bounds = _bounds(group(arrays, "inputs"), settings.extrapolation, origin)
    output_bounds = _bounds(group(arrays, "outputs"), settings.extrapolation, output_origin)
    has_line = bool(np.any(arrays.get("line_share", 0)))
    widths = np.array(settings.step_width, float)

    program.constants |= {
        "N_INPUTS": model.n_inputs,
        "N_OUTPUTS": model.n_outputs,
        "TABLE_OUTPUTS": model.n_outputs // len(tables),
        "MOST_FIELDS": max(*counts, 1),
        "N_REGIONS": n_regions,
        "HAS_FULL_METRIC": fields["metric"].ndim == 3,
        "HAS_LINE": has_line,
        "HAS_ONE_METRIC": has_one_metric,
        "HAS_REFERENCE_BLEND": settings.blend == "reference",
        "IS_BISQUARE": settings.kernel == "bisquare",
        "CUTOFF_Q": float(squared_distance(settings.kernel, settings.cutoff)),
    }
    q_create = squared_distance(settings.kernel, settings.w_gen)
    program.tables |= {
        "input_origin": _two_floats(origin),
        "input_gain": gain,
        "input_bounds": (input_bounds * gain[:, None]).clip(-FARTHEST_SCALES, FARTHEST_SCALES),
        "step_gain": np.divide(1, widths, out=np.zeros_like(widths), where=widths > 0),
        "step_height": STEP_HEIGHT * np.multiply(settings.input_scale or 0, gain),
        "output_origin": _two_floats(output_origin),
        "output_bounds": output_bounds.clip(-LARGEST_FLOAT, LARGEST_FLOAT),
        "without_fields": -field_origin,
        "table_start": np.cumsum([0, *counts]),
        "field_centre": centres,
        "field_metric": metrics[:1] if has_one_metric else metrics,
        "field_plane": planes.reshape(-1, model.n_inputs + 1),
        "field_blend_weight": fields["blend_weight"],
        "field_trust": fields["weight"] / (fields["weight"] + TRUSTED_WEIGHT),
        "field_reach_gain": 1 / (fields["narrowing"] * q_create),
    }
    if has_line:
        _add_line(program, arrays, (origin, gain), field_origin)
    if n_regions:
        _add_trend(program, settings, arrays, (origin, gain), output_origin)
    program.parts.append("fields.c")
    _add_costs(program, settings, counts)
    return max(input_offset, output_offset) > FAR_FROM_ZERO


def _remarks(model: LWPR) -> list[str]:
    remarks = [f"Its label is: {label}"] if (label := model.settings["label"]) else []
    if (subject := Subject.of(model)) and subject.inputs:
        remarks += [f"Inputs: {', '.join(subject.inputs)}", f"Outputs: {', '.join(subject.outputs)}"]
    return remarks


def _origin(middle: Floats, variance: Floats) -> tuple[Floats, float]:
    """Also the largest offset of a value that varies, in its spreads."""
    spread = np.sqrt(variance)
    origin = _two_floats(np.where(np.abs(middle) > NEAR_ZERO * spread, middle, 0)).sum(axis=1)
    return origin, float(np.max(np.abs(origin) / np.where(spread > 0, spread, np.inf)))


def _two_floats(values: Floats) -> Floats:
    first = values.astype(np.float32)
    return np.column_stack([first, (values - first).astype(np.float32)]).astype(float)


def _bounds(seen: Arrays, extrapolation: float, origin: Floats) -> Floats:
    margin = np.inf if extrapolation == np.inf else extrapolation * (seen["highest"] - seen["lowest"])
    return np.column_stack([seen["lowest"] - margin - origin, seen["highest"] + margin - origin])


def _check_resolution(centres: Floats, planes: Floats, spreads: Floats) -> None:
    """One origin cannot serve fields that lie many thousands of their widths apart."""
    roundings = ROUNDING * np.abs(centres[:, None] * planes[..., :-1])
    if len(coarse := np.argwhere((roundings > TOLERANCE * spreads[..., None]) & (spreads[..., None] > 0))):
        raise ValueError(
            f"single precision cannot hold this model: along input {coarse[0, 2]}, its fields are too narrow "
            "for how far apart they lie; train a model for each range of that input"
        )


def _metrics(metrics: Floats, scale: Floats) -> Floats:
    """A full one becomes its triangular root, with which no rounding can make a distance negative."""
    if metrics.ndim == 2:
        return metrics * scale**2
    values, vectors = np.linalg.eigh((metrics + metrics.mT) / 2)  # Cholesky would refuse a spanned input.
    roots = np.linalg.qr(np.sqrt(values.clip(0))[..., None] * vectors.mT, mode="r") * scale
    return np.asarray(roots[:, *np.triu_indices(len(scale))])


def _add_line(program: Program, arrays: Arrays, scaling: tuple[Floats, Floats], field_origin: Floats) -> None:
    origin, gain = scaling
    slopes = arrays["line_slope"]
    levels = arrays["line_mean_y"] + slopes @ (origin - arrays["line_mean_x"]) - field_origin
    program.tables |= {
        "line_plane": np.column_stack([slopes / gain, levels]),
        "line_share": arrays["line_share"],
    }
    program.code_bytes += 300
    program.operations += len(slopes) * (50 + 6 * len(origin))


def _add_trend(
    program: Program,
    settings: Settings,
    arrays: Arrays,
    scaling: tuple[Floats, Floats],
    output_origin: Floats,
) -> None:
    origin, gain = scaling
    terms = np.array(trend_terms(settings))
    weights = arrays["regions.coefficients"].copy()
    weights[..., 0] -= output_origin  # The first term is the constant.
    program.parts.append("trend.c")
    program.constants["N_TERMS"] = len(terms)
    program.tables |= {
        "trend_origin": (arrays["trend_origin"] - origin) * gain,
        "trend_gain": arrays["inverse_scale"] / gain,
        "term_factors": terms,
        "region_metric": np.divide(settings.input_scale or 0, settings.region_radius) ** 2,
        "region_centre": arrays["regions.region_centre"],
        "region_weights": weights.reshape(-1, len(terms)),
    }
    n, n_regions = settings.n_inputs, len(weights)
    program.code_bytes += 1500
    program.ram_bytes += WORD_BYTES * (2 * n + len(terms) + n_regions)
    program.operations += 20 * n + 12 * len(terms) + n_regions * (150 + 9 * n)
    program.operations += n_regions * settings.n_outputs * (16 + 6 * len(terms))


def _add_costs(program: Program, settings: Settings, counts: list[int]) -> None:
    """At worst every field is in the blend, as it is far from all of them."""
    n, k, n_steps = settings.n_inputs, settings.n_outputs, np.count_nonzero(settings.step_width)
    has_exponentials = settings.blend == "reference" and settings.kernel == "gaussian"
    n_spilled = max(n - 24, 0)  # So many of the inputs fit in the FPU's registers.
    distance = 4 * n * (n + 3) if program.constants["HAS_FULL_METRIC"] else 5 * n + n_spilled
    blending = 74 + 100 * has_exponentials + 3 * n + n_spilled
    planes = k // len(counts) * (13 + 2 * n + n_spilled)
    program.code_bytes += 2800 + 40 * n + 1500 * bool(n_steps) + 1000 * has_exponentials
    program.ram_bytes += WORD_BYTES * (5 * n + 2 * k + max(counts))
    program.operations += 70 * n + 50 * k + 100 * len(counts) + 150 * int(n_steps)
    program.operations += sum(counts) * (distance + blending + planes)
