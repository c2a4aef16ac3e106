float NAME_predict_with_trust(const float *inputs, float *outputs) {
    if (are_within(inputs, N_INPUTS, LARGEST_INPUT)) return predict_learner(inputs, outputs);
    fill(outputs, N_OUTPUTS, NAN);
    return 0;
}

void NAME_predict(const float *inputs, float *outputs) {
    NAME_predict_with_trust(inputs, outputs);
}
