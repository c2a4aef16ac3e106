# cython: autotestdict=False
cdef extern from *:
    """
    #if defined(__x86_64__)
    #define lwpr_supports __builtin_cpu_supports
    #else
    #define lwpr_supports(feature) 0
    #endif
    """
    bint AVX2 '(lwpr_supports("avx2") && lwpr_supports("fma"))'
    bint AVX512 '(lwpr_supports("avx512f") && lwpr_supports("avx512dq") && lwpr_supports("avx512vl"))'


def instruction_sets():
    """The engines that this processor can run, fastest first."""
    return ("avx512",) * AVX512 + ("avx2",) * AVX2 + ("baseline",)
