# The data dictionary that the Python class and the engines share. layout.py gives every array's shape.
# N = inputs, K = outputs. Values are in the user's units unless called "scaled": over the input scale.
# q is a field's squared distance, dx' D dx, with dx the scaled offset from its centre and D its metric.

cdef enum:
    LANES = 8  # arrays are padded to this many doubles; also the number of candidate fits in an RLS field
    MOST_JUDGED = 16  # fields in the blend whose error is measured


# Python reads the members of Field, Projection, Table, Stream and Region by name, so all of them are doubles.
cdef struct Field:  # the head of a field's record; its arrays follow, at the offsets in Model.at
    double weight  # sum of the activations that it has learned from, less what it has forgotten
    double n_samples
    double credit  # 0..1: its say in a blend, which grows with its weight
    double forgetting  # the present forgetting factor
    double born  # Stream.weight at its creation
    double spacing  # q of the nearest other field at its centre, when last measured
    double error_weight  # the weight behind `error`
    double error_level  # its usual log of the squared errors, summed over the outputs
    double trial  # after a change of the plant, the weight still to see before it is kept or restarted
    double evidence  # summed during the trial: its surprises
    double experience  # its weight, counting only independent samples, with nothing forgotten
    double narrowing  # its metric over the first
    double n_projections  # PLS
    double freedom  # PLS: degrees of freedom used by the fit
    double unsolved  # RLS: weight learned since the slopes were solved
    double held_at  # Stream.travel when its candidates were last held; without any, when it last took the emphasis
    double is_held  # RLS: 1 once it has candidates
    double cost  # metric learning: mean squared leave-one-out error
    double cost_weight  # the weight behind `cost`


cdef struct Projection:  # one PLS step; the sums are weighted
    double coefficient
    double squares  # sum of squared scores
    double length  # of the summed direction, which is stored at unit length
    double weight
    double n_samples
    double error_before  # sum of squared residuals without this step
    double error_after  # and with it


cdef struct Table:  # RLS has one table for all outputs, PLS one for each
    double n_fields
    double n_pruned
    double n_replaced
    double n_changes  # of the plant
    double surprise  # recent mean of the errors' level over the fields' usual one
    double unrest  # its mean square over a longer time
    double calm_from  # Stream.travel from which a change can be detected again
    double next_to_measure  # these two go round the table
    double next_to_solve


cdef struct Stream:
    double n_samples
    double weight  # the samples' total novelty
    double n_skipped  # as glitches
    double glitch_run  # samples in a row that were far outside the range
    double dwell  # samples since the stream was last somewhere else
    double travel  # length of the scaled inputs' path, in lags
    double emphasised_at  # the travel at the emphasis's last step
    double emphasis_steps
    double emphasis_squares  # mean square of its recent pulls


cdef struct Region:  # the head of a record of the trend; its arrays follow, at the offsets in Model.at
    double is_settled  # 0 while its coefficients are only a first guess, as after a change of the plant
    double error_level  # its usual mean log of the squared errors
    double error_weight  # the weight behind that


cdef struct Offsets:  # doubles from the head of a record to each of its arrays
    Py_ssize_t centre, metric, mean_x, mean_y, slope, error
    Py_ssize_t moments, held  # RLS
    Py_ssize_t projections, directions, loadings  # PLS
    Py_ssize_t root, pull, curvature, factor, boost, trend  # metric learning; this trend is that of its steps
    Py_ssize_t region_centre, coefficients, covariance  # of a region


cdef struct Config:  # layout.engine_config derives it from the settings
    Py_ssize_t n_inputs, n_outputs, n_tables
    Py_ssize_t table_outputs  # outputs that one table serves
    Py_ssize_t n_terms  # of the trend; 0 without one
    Py_ssize_t input_stride, feature_stride, term_stride  # padded lengths
    Py_ssize_t record_stride, index_stride  # doubles in a field's record, and in a table's index
    Py_ssize_t fit_stride, list_stride  # and in a Fit, and a NeighbourList
    Py_ssize_t region_stride  # and in a region's record
    Py_ssize_t max_regions, max_fields, max_active, max_projections, lists_from
    bint pls, bisquare, reference_blend, self_scaling, has_steps
    bint full_metric  # D is stored as a matrix
    bint own_metrics  # fields may differ in D
    bint narrow, learn_emphasis, learn_metric, learn_full_metric, adaptive
    double q_create, q_learn, q_prune, extrapolation
    double forgetting_start, forgetting_end, forgetting_anneal
    double ridge  # 0 for the blend of candidates
    double change_caution, add_threshold, metric_rate, meta_rate, penalty


cdef struct Model:
    Config config
    Offsets at
    Stream* stream
    Table* tables
    double* records  # table after table, max_fields each
    double* line  # RLS: a field with no bounds, whose slopes are the others' prior
    double* index  # centres and diagonal metrics, LANES fields side by side, for the scan
    double* steepest  # for each table and input, a bound on the diagonal metrics
    double* first_metric  # of a new field
    double* first_root
    double* given_scale  # 0 for an input that is scaled from the stream
    double* step_width  # 0 for an input that is not stretched
    double* inverse_scale  # 0 for an input that has never varied
    double* noted_scale  # inverse_scale when the fields last took note of it
    double* emphasis  # learn_metric="auto": each input's factor on every metric
    double* emphasis_pull  # the descent on it since its last step
    double* metric_scale  # inverse_scale * sqrt(emphasis): what q scales the offsets by
    # The trend:
    Py_ssize_t* trend_terms  # for each term, the places of its two factors
    double* trend_prior  # 1 / each term's ridge
    double* trend_origin  # the first inputs, from which the factors count
    double* region_metric  # on the factors
    double* n_regions
    double* regions
    # Inputs and then outputs, each padded:
    double* mean
    double* variance
    double* precision  # 1 / variance, or 0
    double* lowest
    double* highest
    double* resting  # where the stream dwells
    double* previous
    double* smoothed
    double* jitter  # half the recent mean squared step
    # RLS, for each output:
    double* mix  # the candidates' shares
    double* mix_errors  # products of the candidates' errors


cdef struct Scratch:  # one caller's working memory
    double* sample  # inputs and then outputs, each padded
    double* bounded  # the inputs, held near the range of the data
    double* steps  # each input's tanh(x / step_width), or 0
    double* factors  # these four are the trend's
    double* terms
    double* gains
    double* region_shares
    double* offset
    double* pulled  # D dx
    double* residual
    double* field_errors  # on the sample, of each field whose error is measured
    double* totals  # a vector for each of a table's outputs
    Py_ssize_t support_table  # the one table whose support is wanted; -1 for the least of all
    double* lists  # a NeighbourList of engine/neighbours.pxi for each table
    Py_ssize_t n_surveyed  # fields of one table that may be near the sample
    int* surveyed  # which they are; NULL for all, in order
    double* distances  # their q
    double* spare_distances
    int* chosen  # the fields in use
    double* chosen_distances
    double* weights
    double* fits  # metric learning: a Fit of engine/metric.pxi for each field that learned
    double* system  # RLS: the equations being solved
    double* gradients  # rows of N for derivatives


cdef struct Support:
    double activation  # largest activation, 0..1
    double n_samples  # sample count of the most active field
    double trust  # 0..1: how far a controller may rely on the prediction; continuous in x


cdef struct Details:  # where to put each; NULL for those that are not wanted
    double* jacobian  # K x N
    double* hessian  # K x N x N
    double* confidence  # K
    double* confidence_gradient  # K x N


cdef struct Engine:  # the numerics for one instruction set; false means that the input was refused
    bint (*learn)(Model*, Scratch*, const double* x, const double* y) noexcept nogil
    bint (*predict)(const Model*, Scratch*, const double* x, double* y, Support*) noexcept nogil
    bint (*explain)(const Model*, Scratch*, const double* x, Details) noexcept nogil
    void (*reindex)(Model*) noexcept nogil
