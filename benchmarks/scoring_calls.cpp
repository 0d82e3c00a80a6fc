// Calls each contestant's native entry point on one row at a time, with no Python in between.

#include <cstddef>

using std::size_t;

extern "C" void call_treegen(void (*score)(const float*, size_t, double*), const float* rows,
                             size_t n, size_t width, double* out, size_t n_outputs) {
    for (size_t i = 0; i < n; ++i) score(rows + i * width, 1, out + i * n_outputs);
}

extern "C" void call_lleaves(void (*score)(const double*, double*, int, int), const double* rows,
                             size_t n, size_t width, double* out, size_t n_outputs) {
    for (size_t i = 0; i < n; ++i) score(rows + i * width, out + i * n_outputs, 0, 1);
}

// tl2cgen's input is a union of the value and a flag for missing, which these rows never need.
template <class T>
void call_tl2cgen(void (*score)(const T*, int, T*), const T* rows, size_t n, size_t width, T* out,
                  size_t n_outputs) {
    for (size_t i = 0; i < n * n_outputs; ++i) out[i] = 0;  // it adds to them
    for (size_t i = 0; i < n; ++i) score(rows + i * width, 0, out + i * n_outputs);
}

extern "C" void call_tl2cgen_float32(void (*score)(const float*, int, float*), const float* rows,
                                     size_t n, size_t width, float* out, size_t n_outputs) {
    call_tl2cgen(score, rows, n, width, out, n_outputs);
}

extern "C" void call_tl2cgen_float64(void (*score)(const double*, int, double*), const double* rows,
                                     size_t n, size_t width, double* out, size_t n_outputs) {
    call_tl2cgen(score, rows, n, width, out, n_outputs);
}
