/* Each joint's friction and drive. A slide has m in place of rad. */

#define STICKING_RAD_S 0.02f
#define JITTER_RAD 5e-5f
#define TURN_RAD 6.2831853f
#define TINY 1e-20f /* Keeps what decays from becoming a slow subnormal number. */
#define FULL_TRUST 0.55f

static const float travels_rad[5] = {1e-4f, 1e-4f, 1e-3f, 1e-2f, 1e-1f};
static const float speeds_rad_s[4] = {0.01f, 0.05f, 0.2f, 0.8f};
static const float lags_s[2] = {0.04f, 0.25f};

static float smooth_sign(float velocity, float width) {
    return velocity / sqrtf(velocity * velocity + width * width);
}

/* A cycle's progress can be under 1e-7, which expf would round away. */
static void approach(float *value, float target, float progress) {
    *value += (*value - target) * expm1f(clamp(-progress, LEAST_EXPONENT, 0)) + TINY;
}

static void remember(NAME_joint_memory *memory, float elapsed_s, float velocity, float given) {
    const float step = velocity * elapsed_s, slack = memory->slack + step;
    memory->slack = clamp(slack, -JITTER_RAD, JITTER_RAD);
    for (int k = 0; k < 5; k++) {
        const float moved = k == 0 ? step : slack - memory->slack;
        approach(&memory->travel[k], moved < 0 ? -1.0f : 1.0f, fabsf(moved) / travels_rad[k]);
    }
    for (int k = 0; k < 2; k++) approach(&memory->velocity[k], velocity, elapsed_s / lags_s[k]);
    approach(&memory->load, given, elapsed_s / lags_s[0]);
}

/* With no past to go by, take the joint to have moved like this for a while. */
static void begin(NAME_joint_memory *memory, float velocity, float given) {
    memory->slack = 0;
    fill(memory->travel, 5, smooth_sign(velocity, STICKING_RAD_S));
    fill(memory->velocity, 2, velocity);
    memory->load = given;
}

static float coupled(const float *weights, float own, float other) {
    return weights[0] * smooth_sign(own + other, STICKING_RAD_S)
        + weights[1] * smooth_sign(own - other, STICKING_RAD_S);
}

static float joint_torque(int j, const NAME_joint_memory *memory, float position, const float *velocities,
                          float acceleration, float learned, float given) {
    const float v = velocities[j], direction = smooth_sign(v, speeds_rad_s[0]), angle = within_turns(position);
    float torque = learned + by_offset[j][0] + by_rotor_inertia[j][0] * acceleration + by_viscous_friction[j][0] * v
        + by_spring[j][0] * clamp(position, -TURN_RAD, TURN_RAD)
        + by_eccentricity[j][0] * sinf(angle) + by_eccentricity[j][1] * cosf(angle)
        + by_friction_under_load[j][0] * direction * fabsf(learned)
        + by_gain[j][0] * given + by_delay[j][0] * (given - memory->load)
        + by_drift[j][0] + by_drift[j][1] * direction + by_drift[j][2] * v;
    for (int k = 0; k < 5; k++) torque += by_friction_over_travel[j][k] * memory->travel[k];
    for (int k = 0; k < 4; k++) torque += by_friction_over_speed[j][k] * smooth_sign(v, speeds_rad_s[k]);
    for (int k = 0; k < 2; k++) torque += by_drive_lag[j][k] * (v - memory->velocity[k]);
    if (j > 0) torque += coupled(by_coupled_friction[j], v, velocities[j - 1]);
    if (j < N_JOINTS - 1) torque += coupled(by_coupled_friction[j] + 2, v, velocities[j + 1]);
    return torque;
}

#if HAS_FIELDS
/* Their first outputs are what physics leaves. With no model file, the others are the whole torques. */
static void add_fields(const float *inputs, float *torques) {
    float outputs[N_OUTPUTS];
    const float trust = clamp(predict_learner(inputs, outputs) / FULL_TRUST, 0, 1);
    for (int j = 0; j < N_JOINTS; j++)
        torques[j] += trust * (field_shares[j][0] * outputs[j]
                               + field_shares[j][1] * (outputs[N_OUTPUTS - N_JOINTS + j] - torques[j]));
}
#endif

void NAME_start(NAME_state *state) {
    state->has_begun = state->has_payload = 0;
}

int NAME_step(NAME_state *state, float elapsed_s, const float *positions, const float *velocities,
              const float *accelerations, float *torques) {
    float inputs[3 * N_JOINTS], learned[N_JOINTS], given[N_JOINTS];
    float *const position = inputs, *const velocity = inputs + N_JOINTS, *const acceleration = inputs + 2 * N_JOINTS;
    for (int j = 0; j < N_JOINTS; j++) {
        position[j] = positions[j];
        velocity[j] = velocities[j];
        acceleration[j] = accelerations[j];
    }
    if (!(elapsed_s >= 0 && elapsed_s <= LARGEST_INPUT && are_within(inputs, 3 * N_JOINTS, LARGEST_INPUT))) return 0;

    find_loads(state, position, velocity, acceleration, learned, given);
    for (int j = 0; j < N_JOINTS; j++) {
        if (state->has_begun)
            remember(&state->joints[j], elapsed_s, velocity[j], given[j]);
        else
            begin(&state->joints[j], velocity[j], given[j]);
        torques[j] = joint_torque(j, &state->joints[j], position[j], velocity, acceleration[j], learned[j], given[j]);
    }
    state->has_begun = 1;
#if HAS_FIELDS
    add_fields(inputs, torques);
#endif
    return 1;
}

void NAME_predict(const float *inputs, float *outputs) {
    NAME_state state;
    NAME_start(&state);
    if (!NAME_step(&state, 0, inputs, inputs + N_JOINTS, inputs + 2 * N_JOINTS, outputs)) fill(outputs, N_JOINTS, NAN);
}
