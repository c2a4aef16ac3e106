/* Here inputs are scaled and outputs are not, and both count from their origins. q is a squared distance. */

#define FARTHEST_INPUT 1e18f /* In input scales: its square is still finite. */
#define FARTHEST_Q 5e29f
#define TAIL 5.5f            /* A field's share is (1 + q / TAIL) to the power of -8, */
#define BLEND_REACH 2.0f     /* and it is left out below the nearest one's over this to the power of 8. */
#define FULL_TRUST_RADII 1.5f
#define NO_TRUST_RADII 5.0f
#define FADE_START 0.8f

static float distance(int k, const float *x) {
    const float *centre = field_centre[k], *metric = field_metric[HAS_ONE_METRIC ? 0 : k];
    float q = 0;
#if HAS_FULL_METRIC /* It is stored as the rows of its upper triangular root. */
    for (int i = 0; i < N_INPUTS; i++) {
        float along = 0;
        for (int j = i; j < N_INPUTS; j++) along = MULTIPLY_ADD(*metric++, x[j] - centre[j], along);
        q += along * along;
    }
#else
#define ADD_SQUARE(i) q = MULTIPLY_ADD(metric[i] * (x[i] - centre[i]), x[i] - centre[i], q);
    EACH_INPUT(ADD_SQUARE)
#endif
    return q < FARTHEST_Q ? q : FARTHEST_Q;
}

static float share_of(float q, float nearness) {
    if (!HAS_REFERENCE_BLEND) {
        nearness *= nearness;
        nearness *= nearness;
        return nearness * nearness;
    }
    return IS_BISQUARE ? (1 - q / 4) * (1 - q / 4) : expf(-q / 2);
}

static float ramp(float value, float start, float end) {
    return clamp((value - start) / (end - start), 0, 1);
}

/* Write the weighted mean of one table's planes, and return the trust in it. */
static float blend(int table, const float *x, const float *bounded, float *outputs) {
    const int first = table_start[table], count = table_start[table + 1] - first;
    float q[MOST_FIELDS], sums[TABLE_OUTPUTS] = {0}, nearest = FARTHEST_Q, total = 0, trust = 0;
    for (int c = 0; c < count; c++) {
        q[c] = distance(first + c, x);
        if (q[c] < nearest) nearest = q[c];
    }

    const float limit = HAS_REFERENCE_BLEND ? CUTOFF_Q : (TAIL + nearest) * BLEND_REACH - TAIL;
    for (int c = 0; c < count; c++) {
        if (q[c] >= limit) continue;
        const int k = first + c;
        const float nearness = (TAIL + nearest) / (TAIL + q[c]);
        const float share = share_of(q[c], nearness) * field_blend_weight[k];
        const float offer = field_trust[k] * ramp(nearness, 1 / BLEND_REACH, FADE_START)
            * (1 - ramp(sqrtf(q[c] * field_reach_gain[k]), FULL_TRUST_RADII, NO_TRUST_RADII));
        if (offer > trust) trust = offer;
        total += share;

        float offset[N_INPUTS];
#define SET_OFFSET(i) offset[i] = bounded[i] - field_centre[k][i];
        EACH_INPUT(SET_OFFSET)
        for (int o = 0; o < TABLE_OUTPUTS; o++) {
            const float *plane = field_plane[k * TABLE_OUTPUTS + o]; /* Its slopes, and its level at the centre. */
            float value = plane[N_INPUTS];
#define ADD_RISE(i) value = MULTIPLY_ADD(plane[i], offset[i], value);
            EACH_INPUT(ADD_RISE)
            sums[o] += share * value;
        }
    }
    for (int o = 0; o < TABLE_OUTPUTS; o++) outputs[o] = total > 0 ? sums[o] / total : without_fields[table + o];
#if HAS_LINE /* The global line has the same share everywhere, so it answers where the fields are far. */
    const float coverage = total * share_of(nearest, TAIL / (TAIL + nearest));
    for (int o = 0; o < TABLE_OUTPUTS; o++) {
        const float *plane = line_plane[table + o], share = line_share[table + o];
        float value = plane[N_INPUTS];
        for (int i = 0; i < N_INPUTS; i++) value = MULTIPLY_ADD(plane[i], bounded[i], value);
        if (share > 0) outputs[o] += share / (share + coverage) * (value - outputs[o]);
    }
#endif
    return trust;
}

/* Inputs and outputs are in their own units, less their origins. Returns the trust. */
static float predict_from_origin(const float *inputs, float *outputs) {
    float x[N_INPUTS], bounded[N_INPUTS], steps[N_INPUTS], trust = 1;
    for (int i = 0; i < N_INPUTS; i++) {
        steps[i] = step_gain[i] > 0 ? tanhf((inputs[i] + input_origin[i][0]) * step_gain[i]) : 0;
        x[i] = clamp(inputs[i] * input_gain[i], -FARTHEST_INPUT, FARTHEST_INPUT) + step_height[i] * steps[i];
        bounded[i] = clamp(x[i], input_bounds[i][0], input_bounds[i][1]);
    }
    for (int table = 0; table < N_OUTPUTS / TABLE_OUTPUTS; table++) {
        const float offer = blend(table, x, bounded, outputs + table);
        if (offer < trust) trust = offer;
    }
#if N_REGIONS
    add_trend(bounded, steps, outputs);
#endif
    for (int o = 0; o < N_OUTPUTS; o++) outputs[o] = clamp(outputs[o], output_bounds[o][0], output_bounds[o][1]);
    return trust;
}

/* Each origin is the sum of two floats, which together hold nearly as many digits as a double. */
static float predict_learner(const float *inputs, float *outputs) {
    float offsets[N_INPUTS];
    for (int i = 0; i < N_INPUTS; i++) offsets[i] = inputs[i] - input_origin[i][0] - input_origin[i][1];
    const float trust = predict_from_origin(offsets, outputs);
    for (int o = 0; o < N_OUTPUTS; o++) outputs[o] = outputs[o] + output_origin[o][1] + output_origin[o][0];
    return trust;
}
