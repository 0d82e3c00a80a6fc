// Stands in for the compiler's header, so that the AVX-512 kernels run on a CPU without them.
#pragma once
#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define __AVX512BW__ 1
using __mmask8 = simde__mmask8;
using __mmask16 = simde__mmask16;
using __mmask32 = simde__mmask32;
using __mmask64 = simde__mmask64;

// SIMDe 0.7 lacks these.
#ifndef _mm512_kunpackb
inline __mmask16 _mm512_kunpackb(__mmask16 high, __mmask16 low) {
    return (high & 255) << 8 | (low & 255);
}
#endif
#ifndef _mm512_cmplt_epu16_mask
inline __mmask32 _mm512_cmplt_epu16_mask(__m512i a, __m512i b) {
    return ~simde_mm512_cmpge_epu16_mask(a, b);
}
#endif
#ifndef _mm512_cvtepu8_epi16
inline __m512i _mm512_cvtepu8_epi16(__m256i bytes) {
    return simde_mm512_and_si512(simde_mm512_cvtepi8_epi16(bytes), simde_mm512_set1_epi16(255));
}
#endif
