/* For each row of rows.h, prints what every function of m.h gives; then predict's deepest stack. */
#include "board.h"
#include "m.h"
#include "rows.h"

enum { PAINT = 0xa5, PAINTED_BYTES = 700 };

static INPUT x[M_N_FEATURES];
static int32_t leaves[M_N_TREES];
static double numbers[M_N_OUTPUTS];
static uint16_t deepest;

static __attribute__((noinline)) void predict(void) {
#if defined(M_N_CLASSES) || M_N_OUTPUTS == 1
    numbers[0] = m_predict(x);
#else
    m_predict(x, numbers);
#endif
}

static __attribute__((noinline)) void predict_on_painted_stack(void) {
    volatile uint8_t *top;
    GET_STACK_POINTER(top);
    for (int depth = 1; depth <= PAINTED_BYTES; depth++) top[-depth] = PAINT;
    predict();
    for (uint16_t depth = deepest; depth < PAINTED_BYTES; depth++) {
        if (top[-1 - (int)depth] != PAINT) deepest = (uint16_t)(depth + 1);
    }
}

static void put_numbers(int count) {
    for (int n = 0; n < count; n++) put_bytes(&numbers[n], sizeof numbers[n]);
}

int main(void) {
    for (size_t at = 0; at < sizeof rows; at += sizeof x) {
        for (size_t n = 0; n < sizeof x; n++) ((uint8_t *)x)[n] = FLASH_BYTE(&rows[at + n]);
        predict_on_painted_stack();
#ifdef M_N_CLASSES
        put_numbers(1);
        m_predict_proba(x, numbers);
#endif
        put_numbers(M_N_OUTPUTS);
        m_predict_raw(x, numbers);
        put_numbers(M_N_SCORES);
        m_apply(x, leaves);
        for (int tree = 0; tree < M_N_TREES; tree++) put_bytes(&leaves[tree], sizeof leaves[tree]);
    }
    put_bytes(&deepest, sizeof deepest);
    stop();
    return 0;
}
