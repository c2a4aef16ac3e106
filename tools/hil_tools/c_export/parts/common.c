/* In strict C99 a compiler fuses no multiplication with an addition, even where that is one instruction. */
#if defined(FP_FAST_FMAF) || defined(__FP_FAST_FMAF)
#define MULTIPLY_ADD(a, b, c) fmaf(a, b, c)
#else
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif

static float clamp(float value, float low, float high) {
    return value < low ? low : value > high ? high : value;
}

/* False for NaN too. */
static int are_within(const float *values, int count, float limit) {
    for (int i = 0; i < count; i++)
        if (!(fabsf(values[i]) <= limit)) return 0;
    return 1;
}

static void fill(float *values, int count, float value) {
    for (int i = 0; i < count; i++) values[i] = value;
}
