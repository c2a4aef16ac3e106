# The single numbers that the Python class and the engines share. arrays.py declares the arrays, and defines
# "scaled" and q. N is the number of inputs, and K that of outputs. A lag is the unit of Stream.path_length.

cdef extern from *:
    # Of an input or output. With spreads of at least its inverse, every product in the engines stays finite.
    const double LARGEST_VALUE "1e30"


# Python reads the members of the structs above Config by name, so all of them are doubles.
# Model files store them by name too: after changing one, see migrations.py.
cdef struct Field:  # the head of a field's record; its arrays follow, at the offsets in Model.at
    double weight  # sum of the activations that it has learned from, less what it has forgotten
    double n_samples
    double blend_weight  # 0..1: the factor on its share of a blend, which grows with its weight
    double forgetting  # the present forgetting factor
    double created_at  # Stream.weight at its creation
    double spacing  # q of the nearest other field at its centre, when last measured
    double error_weight  # the weight behind `error` and `error_level`
    double error_level  # its usual log of the squared errors, summed over the outputs
    double test_weight  # after a change of the plant, the weight still to see before its test ends
    double test_score  # during that test, the recent mean rise of its errors' level
    double independent_weight  # its weight, counting only independent samples, with nothing forgotten
    double narrowing  # its metric over the first
    double n_projections  # PLS
    double degrees_of_freedom  # PLS: those used by the fit
    double unsolved  # RLS: weight learned since the slopes were solved
    double refreshed_at  # Stream.path_length when it last stored candidates or, without any, took the relevance
    double has_candidates  # RLS: 1 once it has stored some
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


cdef struct Table:  # of fields: RLS has one for all outputs, PLS one for each
    double n_fields
    double n_pruned
    double n_replaced
    double next_to_measure  # the field whose spacing is renewed next
    double next_to_solve  # the field at which the search for stale slopes goes on


cdef struct Stream:
    double n_samples
    double weight  # the samples' total novelty
    double n_skipped  # as glitches
    double n_first_samples  # that are kept to be reviewed
    double glitch_run  # samples in a row that were far outside the range
    double rest_samples  # since the stream last moved
    double path_length  # of the scaled inputs, in lags


cdef struct Line:  # the global linear fit
    double weight  # the novelty of its samples, less what it has forgotten
    double independent_weight  # the same, counting only independent samples
    double unexplained  # the part of the outputs' variance that it left at its last solve
    double unsolved  # weight learned since that solve began
    double pivots_left  # of a solve that is under way
    double solves_prior  # 1 if that solve is for prior_slope, 0 if for line_slope


cdef struct RelevanceSteps:
    double count
    double taken_at  # Stream.path_length at the last
    double squares  # mean square of the recent gradients


cdef struct Detector:  # of changes of the plant
    double n_changes
    double rise  # recent mean of the errors' level less the usual one
    double rise_mean_square  # its mean square over a longer time
    double detect_from  # Stream.path_length from which a change can be detected again


cdef struct UsualErrors:  # in one region of the trend, or everywhere
    double level  # mean log of the squared errors
    double weight  # behind that


cdef struct Region:  # the head of a record of the trend; its arrays follow, at the offsets in Model.at
    double is_settled  # 0 while its coefficients are only a first guess, as after a change of the plant


cdef struct Config:  # layout.configure derives it from the settings
    Py_ssize_t n_inputs, n_outputs, n_tables
    Py_ssize_t table_outputs  # outputs that one table serves
    Py_ssize_t n_terms  # of the trend; 0 without one
    Py_ssize_t input_stride, feature_stride, term_stride  # padded lengths
    Py_ssize_t record_stride, index_stride  # doubles in a field's record, and in a table's index
    Py_ssize_t fit_stride, list_stride  # and in a Fit, and a NeighbourList
    Py_ssize_t region_stride  # and in a region's record
    Py_ssize_t max_regions, max_fields, max_active, max_projections, lists_from
    bint pls, bisquare, reference_blend, self_scaling, has_steps
    bint uses_candidates  # RLS mixes candidate fits, since no ridge is given
    bint has_line  # a global line answers where the fields are far, or do worse
    bint has_lists  # a table can grow large enough for neighbour lists
    bint full_metric  # D is stored as a matrix
    bint own_metrics  # fields may differ in D
    bint narrow, learn_relevance, learn_metric, learn_full_metric, adaptive
    double q_create, q_learn, q_prune, extrapolation
    double forgetting_start, forgetting_end, forgetting_anneal
    double ridge  # unless uses_candidates
    double change_caution, add_threshold, metric_rate, meta_rate, penalty


cdef struct Search:  # for the fields of one table that may be near the sample
    Py_ssize_t n_fields  # whose q is in scratch.distances
    int* fields  # which they are; NULL for all, in order
    Py_ssize_t support_table  # the one table whose support is wanted; -1 for the least of all


cdef struct Support:
    double activation  # largest activation, 0..1
    double n_samples  # sample count of the most active field
    double trust  # 0..1: how far a controller may rely on the prediction; continuous in x


cdef struct Details:  # where to put each; NULL for those that are not wanted
    double* jacobian  # K x N
    double* hessian  # K x N x N
    double* confidence  # K
    double* confidence_gradient  # K x N
