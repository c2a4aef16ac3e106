"""Every array of a model, declared once. state.pxd does the same for the single numbers.

The memory's layout, the views by name and the model file all follow these tables. So does memory.pxd, through
which the engines reach the arrays: after changing a name or a type here, run `python -m lwpr_c.generate`.

Values are in the user's units unless they are called scaled, which means divided by the input scale.
q is a field's squared distance, dx' D dx, where dx is the scaled offset from its centre and D is its metric.
"""

from typing import NamedTuple

CONSTANTS = {
    # Rows are padded to a multiple of this many doubles: one AVX-512 vector, and one cache line.
    "LANES": 8,
    # The ridge regressions that an RLS field solves side by side: one `quad` of engine/vectors.pxi.
    "N_CANDIDATES": 4,
    # The shares of the global line whose errors are compared: whole vectors.
    "N_SHARES": 8,
    # The first samples, which are searched for a glitch once they are all there.
    "N_FIRST_SAMPLES": 8,
    # The nearest fields whose error on a sample is measured. More would follow the blend more closely
    # where fields are crowded, and each costs as much as N_CANDIDATES predictions of a plane.
    "MAX_SCORED": 16,
    # The PLS fields that learn a sample side by side.
    "GROUP_SIZE": 8,
    # The rows of scratch.gradients, which engine/explain.pxi names.
    "N_GRADIENT_ROWS": 6,
}


class Declared(NamedTuple):
    """One array. The words of `shape` and `when` are keys of `layout.configure`."""

    name: str
    shape: str
    when: str = ""  # the array exists only if all of these are true
    ctype: str = "double"  # or an integer type, or a struct of state.pxd
    is_saved: bool = True  # false if it follows from the settings and the other arrays
    is_padded: bool = True  # false if the engines read it a number at a time


# One field's record. What a prediction reads comes first, so that it shares few cache lines with the rest.
FIELD = (
    Declared("head", "", ctype="Field"),
    Declared("mean_y", "table_outputs"),
    Declared("mean_x", "n_inputs"),
    Declared("slope", "table_outputs n_inputs"),
    Declared("error", "table_outputs"),  # the blend's mean squared error on new samples near this field
    Declared("centre", "n_inputs"),
    Declared("metric", "metric_shape"),  # D
    # Partial least squares:
    Declared("projections", "max_projections", "pls", ctype="Projection"),
    Declared("directions", "max_projections n_inputs", "pls"),
    Declared("loadings", "max_projections n_inputs", "pls"),
    # Least squares:
    Declared("moments", "n_values n_inputs", "rls"),  # centred sums of x x' (lower triangle), then of y x'
    # The candidate fits as they were when last stored: their slopes, and then their values at the centre.
    Declared("candidates", "n_outputs n_coefficients N_CANDIDATES", "uses_candidates", is_padded=False),
    # Descent of the metric, whose symbols engine/metric.pxi defines:
    Declared("root", "metric_shape", "learn_metric"),  # M, with D = M'M
    Declared("error_trace", "table_outputs n_features", "learn_metric"),
    Declared("curvature", "n_features n_features", "learn_metric"),
    Declared("factor", "n_inputs n_inputs", "learn_metric rls", is_padded=False),  # LDL' of the last solve
    Declared(
        "rate_gain", "metric_shape", "learn_metric meta_rate"
    ),  # each entry's factor on the rate, less 1
    Declared("step_trace", "metric_shape", "learn_metric meta_rate"),  # a decaying sum of each entry's steps
)

# One record of the trend.
REGION = (
    Declared("head", "", ctype="Region"),
    Declared("region_centre", "n_inputs"),  # scaled, and counted from trend_origin
    Declared("coefficients", "n_outputs n_terms"),
    Declared("covariance", "n_terms n_terms"),
)

MODEL = (
    Declared("stream", "", ctype="Stream"),
    Declared("inverse_scale", "n_inputs"),  # 0 for an input that has never varied
    Declared("noted_scale", "n_inputs"),  # inverse_scale when the slopes were last marked as out of date
    Declared("relevance", "n_inputs"),  # learn_metric="auto": each input's factor on every metric
    Declared("relevance_descent", "n_inputs"),  # its negative gradient, summed since its last step
    Declared("relevance_steps", "", ctype="RelevanceSteps"),
    Declared("metric_scale", "n_inputs"),  # inverse_scale * sqrt(relevance), by which q scales the offsets
    Declared("tables", "n_tables", ctype="Table"),
    # The stream's statistics. A sample is the inputs, padded, and then the outputs.
    Declared("mean", "sample_size"),
    Declared("variance", "sample_size"),
    Declared("precision", "sample_size"),  # 1 / variance, or 0
    Declared("lowest", "sample_size"),
    Declared("highest", "sample_size"),
    Declared("rest_point", "sample_size"),  # the smoothed sample when the stream last moved
    Declared("previous", "sample_size"),
    Declared("smoothed", "sample_size"),
    Declared("jitter", "sample_size"),  # half the recent mean squared step
    Declared("first_samples", "N_FIRST_SAMPLES n_values", is_padded=False),  # as they were given
    # The mix of candidates:
    Declared("mix", "n_outputs N_CANDIDATES", is_padded=False),  # their shares
    Declared(
        "mix_errors", "n_outputs N_CANDIDATES N_CANDIDATES", is_padded=False
    ),  # products of their errors
    # The global line:
    Declared("line", "", "has_line", ctype="Line"),
    Declared("line_mean_x", "n_inputs", "has_line"),
    Declared("line_mean_y", "n_outputs", "has_line"),
    Declared("line_moments", "n_values n_inputs", "has_line"),  # as a field's, with the whole of x x'
    Declared("line_squares", "n_outputs", "has_line"),  # centred sums of y y
    Declared(
        "line_system", "n_values n_inputs", "has_line"
    ),  # those and the ridge, while they are being solved
    Declared("line_slope", "n_outputs n_inputs", "has_line"),
    Declared("prior_slope", "n_outputs n_inputs", "has_line"),  # with less ridge, for the candidates
    Declared("line_share", "n_outputs", "has_line"),  # in a blend, where a field at its centre has up to 1
    Declared("share_errors", "n_outputs N_SHARES", "has_line"),  # recent squared errors with other shares
    # Changes of the plant:
    Declared("detector", "", ctype="Detector"),
    Declared("lifelong_errors", "", ctype="UsualErrors"),  # which forgets nothing
    Declared("usual_errors", "n_usual_errors", ctype="UsualErrors"),
    # The trend:
    Declared("trend_origin", "n_inputs", "n_terms"),  # the first inputs, from which its factors count
    Declared("n_regions", "1"),
    Declared("trend_terms", "n_term_factors", ctype="Py_ssize_t", is_saved=False),  # two factors a term
    Declared("trend_prior", "n_terms", is_saved=False),  # 1 / each term's ridge
    Declared("region_metric", "n_inputs", is_saved=False),  # on the factors
    # From the settings:
    Declared("given_scale", "n_inputs", is_saved=False),  # 0 for an input that is scaled from the stream
    Declared("step_width", "n_inputs", is_saved=False),  # 0 for an input that is not stretched
    Declared("first_metric", "metric_shape", is_saved=False),  # of a new field
    Declared("first_root", "metric_shape", is_saved=False),
    # From the fields:
    Declared("index", "n_tables index_stride", "diagonal_metric", is_saved=False),  # see engine/scan.pxi
    Declared(
        "metric_bound", "n_tables n_inputs", is_saved=False
    ),  # no diagonal metric of the table is larger
)

# These follow the model's arrays in memory. Only the records in use are copied and saved.
RECORDS = (
    Declared("regions", "n_region_records region_stride", is_saved=False),
    Declared("records", "n_tables max_fields record_stride", is_saved=False),
)

# One caller's working memory. None of it is saved.
SCRATCH = (
    Declared("sample", "sample_size"),
    Declared("residual", "n_outputs"),
    Declared("gradients", "N_GRADIENT_ROWS n_inputs"),
    Declared("field_errors", "n_field_errors"),  # on the sample, of each field whose error is measured
    Declared("totals", "n_totals"),  # a vector for each output, or a number for each projection
    Declared("system", "system_size", "rls"),  # the equations that engine/ridge.pxi is solving
    Declared("deflated", "GROUP_SIZE n_inputs", "pls"),  # the scaled inputs, less what projections have taken
    Declared("bounded", "n_inputs"),  # the inputs, held near the range of the data
    Declared("steps", "n_inputs"),  # each input's tanh(x / step_width), or 0
    Declared("offset", "n_inputs"),  # dx
    Declared("metric_offset", "n_inputs"),  # D dx
    # The trend:
    Declared("factors", "n_factors"),
    Declared("region_shares", "max_regions"),
    Declared("terms", "n_terms"),
    Declared("gains", "n_terms"),
    Declared("fits", "n_fits fit_stride"),  # a Fit of engine/metric.pxi for each field that learned
    Declared("lists", "n_tables list_stride", "has_lists"),  # each a NeighbourList of engine/neighbours.pxi
    # Finding the fields near a sample:
    Declared("distances", "n_distances"),  # the q of each field that was searched
    Declared("spare_distances", "n_distances"),
    Declared("chosen", "n_distances", ctype="int"),  # the fields in use
    Declared("chosen_distances", "n_distances"),
    Declared("weights", "n_distances"),
)
