float NAME_predict_double(const double *inputs, double *outputs) {
    float offsets[N_INPUTS], results[N_OUTPUTS], trust = 0;
    for (int i = 0; i < N_INPUTS; i++)
        offsets[i] = (float)(inputs[i] - (double)input_origin[i][0] - (double)input_origin[i][1]);
    if (are_within(offsets, N_INPUTS, LARGEST_INPUT))
        trust = predict_from_origin(offsets, results);
    else
        fill(results, N_OUTPUTS, NAN);
    for (int o = 0; o < N_OUTPUTS; o++)
        outputs[o] = (double)results[o] + (double)output_origin[o][1] + (double)output_origin[o][0];
    return trust;
}
