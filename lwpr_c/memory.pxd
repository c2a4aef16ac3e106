# Written by `python -m lwpr_c.generate` from arrays.py, which says what each name means. Do not edit.

from lwpr_c.state cimport Config, Detector, Line, RelevanceSteps, Search, Stream, Table, UsualErrors


cdef enum:
    LANES = 8
    N_CANDIDATES = 4
    N_SHARES = 8
    N_FIRST_SAMPLES = 8
    MAX_SCORED = 16
    GROUP_SIZE = 8
    N_GRADIENT_ROWS = 6


cdef struct Offsets:  # doubles from the head of a field's or a region's record to each of its arrays
    Py_ssize_t mean_y
    Py_ssize_t mean_x
    Py_ssize_t slope
    Py_ssize_t error
    Py_ssize_t centre
    Py_ssize_t metric
    Py_ssize_t projections
    Py_ssize_t directions
    Py_ssize_t loadings
    Py_ssize_t moments
    Py_ssize_t candidates
    Py_ssize_t root
    Py_ssize_t error_trace
    Py_ssize_t curvature
    Py_ssize_t factor
    Py_ssize_t rate_gain
    Py_ssize_t step_trace
    Py_ssize_t region_centre
    Py_ssize_t coefficients
    Py_ssize_t covariance


cdef struct Model:
    Config config
    Offsets at
    Stream* stream
    double* inverse_scale
    double* noted_scale
    double* relevance
    double* relevance_descent
    RelevanceSteps* relevance_steps
    double* metric_scale
    Table* tables
    double* mean
    double* variance
    double* precision
    double* lowest
    double* highest
    double* rest_point
    double* previous
    double* smoothed
    double* jitter
    double* first_samples
    double* mix
    double* mix_errors
    Line* line
    double* line_mean_x
    double* line_mean_y
    double* line_moments
    double* line_squares
    double* line_system
    double* line_slope
    double* prior_slope
    double* line_share
    double* share_errors
    Detector* detector
    UsualErrors* lifelong_errors
    UsualErrors* usual_errors
    double* trend_origin
    double* n_regions
    Py_ssize_t* trend_terms
    double* trend_prior
    double* region_metric
    double* given_scale
    double* step_width
    double* first_metric
    double* first_root
    double* index
    double* metric_bound
    double* regions
    double* records


cdef struct Scratch:
    Search search
    double* sample
    double* residual
    double* gradients
    double* field_errors
    double* totals
    double* system
    double* deflated
    double* bounded
    double* steps
    double* offset
    double* metric_offset
    double* factors
    double* region_shares
    double* terms
    double* gains
    double* fits
    double* lists
    double* distances
    double* spare_distances
    int* chosen
    double* chosen_distances
    double* weights


cdef inline int bind_model(Model* model, dict addresses) except -1:
    model.stream = <Stream*><size_t>addresses["stream"]
    model.inverse_scale = <double*><size_t>addresses["inverse_scale"]
    model.noted_scale = <double*><size_t>addresses["noted_scale"]
    model.relevance = <double*><size_t>addresses["relevance"]
    model.relevance_descent = <double*><size_t>addresses["relevance_descent"]
    model.relevance_steps = <RelevanceSteps*><size_t>addresses["relevance_steps"]
    model.metric_scale = <double*><size_t>addresses["metric_scale"]
    model.tables = <Table*><size_t>addresses["tables"]
    model.mean = <double*><size_t>addresses["mean"]
    model.variance = <double*><size_t>addresses["variance"]
    model.precision = <double*><size_t>addresses["precision"]
    model.lowest = <double*><size_t>addresses["lowest"]
    model.highest = <double*><size_t>addresses["highest"]
    model.rest_point = <double*><size_t>addresses["rest_point"]
    model.previous = <double*><size_t>addresses["previous"]
    model.smoothed = <double*><size_t>addresses["smoothed"]
    model.jitter = <double*><size_t>addresses["jitter"]
    model.first_samples = <double*><size_t>addresses["first_samples"]
    model.mix = <double*><size_t>addresses["mix"]
    model.mix_errors = <double*><size_t>addresses["mix_errors"]
    model.line = <Line*><size_t>addresses["line"]
    model.line_mean_x = <double*><size_t>addresses["line_mean_x"]
    model.line_mean_y = <double*><size_t>addresses["line_mean_y"]
    model.line_moments = <double*><size_t>addresses["line_moments"]
    model.line_squares = <double*><size_t>addresses["line_squares"]
    model.line_system = <double*><size_t>addresses["line_system"]
    model.line_slope = <double*><size_t>addresses["line_slope"]
    model.prior_slope = <double*><size_t>addresses["prior_slope"]
    model.line_share = <double*><size_t>addresses["line_share"]
    model.share_errors = <double*><size_t>addresses["share_errors"]
    model.detector = <Detector*><size_t>addresses["detector"]
    model.lifelong_errors = <UsualErrors*><size_t>addresses["lifelong_errors"]
    model.usual_errors = <UsualErrors*><size_t>addresses["usual_errors"]
    model.trend_origin = <double*><size_t>addresses["trend_origin"]
    model.n_regions = <double*><size_t>addresses["n_regions"]
    model.trend_terms = <Py_ssize_t*><size_t>addresses["trend_terms"]
    model.trend_prior = <double*><size_t>addresses["trend_prior"]
    model.region_metric = <double*><size_t>addresses["region_metric"]
    model.given_scale = <double*><size_t>addresses["given_scale"]
    model.step_width = <double*><size_t>addresses["step_width"]
    model.first_metric = <double*><size_t>addresses["first_metric"]
    model.first_root = <double*><size_t>addresses["first_root"]
    model.index = <double*><size_t>addresses["index"]
    model.metric_bound = <double*><size_t>addresses["metric_bound"]
    model.regions = <double*><size_t>addresses["regions"]
    model.records = <double*><size_t>addresses["records"]
    return 0


cdef inline int bind_scratch(Scratch* scratch, dict addresses) except -1:
    scratch.sample = <double*><size_t>addresses["sample"]
    scratch.residual = <double*><size_t>addresses["residual"]
    scratch.gradients = <double*><size_t>addresses["gradients"]
    scratch.field_errors = <double*><size_t>addresses["field_errors"]
    scratch.totals = <double*><size_t>addresses["totals"]
    scratch.system = <double*><size_t>addresses["system"]
    scratch.deflated = <double*><size_t>addresses["deflated"]
    scratch.bounded = <double*><size_t>addresses["bounded"]
    scratch.steps = <double*><size_t>addresses["steps"]
    scratch.offset = <double*><size_t>addresses["offset"]
    scratch.metric_offset = <double*><size_t>addresses["metric_offset"]
    scratch.factors = <double*><size_t>addresses["factors"]
    scratch.region_shares = <double*><size_t>addresses["region_shares"]
    scratch.terms = <double*><size_t>addresses["terms"]
    scratch.gains = <double*><size_t>addresses["gains"]
    scratch.fits = <double*><size_t>addresses["fits"]
    scratch.lists = <double*><size_t>addresses["lists"]
    scratch.distances = <double*><size_t>addresses["distances"]
    scratch.spare_distances = <double*><size_t>addresses["spare_distances"]
    scratch.chosen = <int*><size_t>addresses["chosen"]
    scratch.chosen_distances = <double*><size_t>addresses["chosen_distances"]
    scratch.weights = <double*><size_t>addresses["weights"]
    return 0
