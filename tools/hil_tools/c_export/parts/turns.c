/* For a joint that turns without end. Beyond 200 rad, newlib's sinf takes ten times as long. */
static float within_turns(float angle) {
    if (fabsf(angle) < 200) return angle;
    const float turns = truncf(angle * 0.15915494f);
    return angle - turns * 6.28125f - turns * 1.9353072e-3f; /* The first product is exact. */
}
