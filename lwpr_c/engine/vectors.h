/* The widest vector of doubles that this translation unit is compiled for, and the few
   operations on it that have no operator. */

/* Callers pass constant lengths to get unrolled copies, so Cython's `inline` must be more than a hint. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))

#if defined(__AVX512F__)
#include <immintrin.h>
#define LWPR_WIDTH 8
#define lwpr_min _mm512_min_pd
#define lwpr_max _mm512_max_pd
#define lwpr_sum _mm512_reduce_add_pd
#define lwpr_below(a, b) _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ)
#elif defined(__AVX2__)
#include <immintrin.h>
#define LWPR_WIDTH 4
#define lwpr_min _mm256_min_pd
#define lwpr_max _mm256_max_pd
#define lwpr_below(a, b) _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ))
static inline double lwpr_sum(__m256d v) { return (v[0] + v[2]) + (v[1] + v[3]); }
#else
#define LWPR_WIDTH 2
#endif

typedef double lwpr_vec __attribute__((vector_size(8 * LWPR_WIDTH)));
typedef unsigned long long lwpr_bits __attribute__((vector_size(8 * LWPR_WIDTH)));
static inline lwpr_vec lwpr_splat(double x) { return x - (lwpr_vec){0}; }

#if LWPR_WIDTH == 2
static inline lwpr_vec lwpr_pick(lwpr_bits mask, lwpr_vec a, lwpr_vec b) {
    return (lwpr_vec)((mask & (lwpr_bits)a) | (~mask & (lwpr_bits)b));
}
static inline lwpr_vec lwpr_min(lwpr_vec a, lwpr_vec b) { return lwpr_pick((lwpr_bits)(a < b), a, b); }
static inline lwpr_vec lwpr_max(lwpr_vec a, lwpr_vec b) { return lwpr_pick((lwpr_bits)(a > b), a, b); }
static inline double lwpr_sum(lwpr_vec v) { return v[0] + v[1]; }
static inline unsigned lwpr_below(lwpr_vec a, lwpr_vec b) { return (a[0] < b[0]) | (a[1] < b[1]) << 1; }
#endif

/* Four doubles, whatever the width. Macros, since a baseline function cannot take one in a register. */
typedef double lwpr_quad __attribute__((vector_size(32)));
#define lwpr_quad_of(x) ((x) - (lwpr_quad){0})
#define lwpr_quad_sum(v) ({ lwpr_quad q_ = (v); (q_[0] + q_[2]) + (q_[1] + q_[3]); })
#if LWPR_WIDTH > 2
#define lwpr_quad_max _mm256_max_pd
#else
#define lwpr_quad_max(a, b) ({ \
    lwpr_quad q_ = (a), r_ = (b); \
    for (int i_ = 0; i_ < 4; i_++) r_[i_] = q_[i_] > r_[i_] ? q_[i_] : r_[i_]; \
    r_; \
})
#endif
