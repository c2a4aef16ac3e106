/* In the order of every array here. Units are rad and N m, or m and N for a slide. */
extern const char *const NAME_joint_names[CAPITALS_N_JOINTS];

typedef struct {
    float slack, travel[5], velocity[2], load;
} NAME_joint_memory;

/* What friction and the drives remember of one motion, and the payload. Nothing else changes, so each thread may
   have its own. All zeros are as good as NAME_start(). */
typedef struct {
    int has_begun, has_payload;
    float payload[10];
    NAME_joint_memory joints[CAPITALS_N_JOINTS];
} NAME_state;

/* Begin a new motion, with the payload that the model had when it was saved. */
void NAME_start(NAME_state *state);

/* The torques for the next state of the motion, `elapsed_s` after its last. Call it once in each cycle.
   Returns 1, or 0 and changes nothing if a value is NaN or beyond 1e9, or if the time is negative. */
int NAME_step(NAME_state *state, float elapsed_s, const float *positions, const float *velocities,
              const float *accelerations, float *torques);

/* The torques at one state with no past, as if the joints had long moved like this. The inputs are all positions,
   then all velocities, then all accelerations. Where NAME_step() would return 0, every output is NaN. */
void NAME_predict(const float *inputs, float *outputs);
