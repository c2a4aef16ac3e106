#define BORDER_SHARPNESS 6.0f
#define FAINT_SHARE 1e-9f

/* Add the trend: in each region, a weighted sum of products of two factors. */
static void add_trend(const float *bounded, const float *steps, float *outputs) {
    float factors[1 + 2 * N_INPUTS], terms[N_TERMS], shares[N_REGIONS], least = FLT_MAX, total = 0;
    factors[0] = 1;
    for (int i = 0; i < N_INPUTS; i++) {
        factors[1 + i] = (bounded[i] - step_height[i] * steps[i] - trend_origin[i]) * trend_gain[i];
        factors[1 + N_INPUTS + i] = steps[i];
    }
    for (int t = 0; t < N_TERMS; t++) terms[t] = factors[term_factors[t][0]] * factors[term_factors[t][1]];

    for (int r = 0; r < N_REGIONS; r++) {
        float q = 0;
        for (int i = 0; i < N_INPUTS; i++) {
            const float offset = factors[1 + i] - region_centre[r][i];
            q += region_metric[i] * offset * offset;
        }
        shares[r] = q;
        if (q < least) least = q;
    }
    for (int r = 0; r < N_REGIONS; r++) {
        shares[r] = expf(clamp(BORDER_SHARPNESS * (least - shares[r]), LEAST_EXPONENT, 0));
        total += shares[r];
    }
    for (int r = 0; r < N_REGIONS; r++) {
        if (shares[r] <= FAINT_SHARE) continue;
        for (int o = 0; o < N_OUTPUTS; o++) {
            const float *weights = region_weights[r * N_OUTPUTS + o];
            float value = 0;
            for (int t = 0; t < N_TERMS; t++) value = MULTIPLY_ADD(weights[t], terms[t], value);
            outputs[o] += shares[r] / total * value;
        }
    }
}
