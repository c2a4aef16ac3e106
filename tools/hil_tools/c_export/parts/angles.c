/* With no model file, each joint's load is a weighted sum of ten terms of each joint near it. */
static void find_loads(const NAME_state *state, const float *position, const float *velocity,
                       const float *acceleration, float *learned, float *given) {
    float shapes[10 * N_JOINTS] = {0};
    (void)state;
    for (int j = 0; j < N_JOINTS; j++) {
        const float next = j + 1 < N_JOINTS ? position[j + 1] : 0, third = j + 2 < N_JOINTS ? position[j + 2] : 0;
        const float angles[4] = {position[j], position[j] + next, position[j] - next, position[j] + next + third};
        for (int k = 0; k < (j + 2 < N_JOINTS ? 4 : j + 1 < N_JOINTS ? 3 : 1); k++) {
            const float angle = within_turns(angles[k]);
            shapes[10 * j + 2 * k] = sinf(angle);
            shapes[10 * j + 2 * k + 1] = cosf(angle);
        }
        shapes[10 * j + 8] = velocity[j];
        shapes[10 * j + 9] = acceleration[j];
    }
    for (int j = 0; j < N_JOINTS; j++) {
        float load = 0;
        for (int k = 0; k < shape_count[j]; k++) load += shape_weights[j][k] * shapes[shape_start[j] + k];
        learned[j] = load;
        given[j] = 0;
    }
}
