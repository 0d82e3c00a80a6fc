/* A Cortex-M under QEMU, which prints and ends through semihosting. */
#include "board.h"

enum { SYS_WRITEC = 0x03, SYS_EXIT = 0x18, APPLICATION_EXIT = 0x20026, RUN_TIME_ERROR = 0x20023 };

extern uint32_t data_image[], data_start[], data_end[], stack_top[];
int main(void);

static void semihost(uintptr_t operation, uintptr_t argument) {
    register uintptr_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void put_char(char c) { semihost(SYS_WRITEC, (uintptr_t)&c); }

void stop(void) { semihost(SYS_EXIT, APPLICATION_EXIT); }

static void fault(void) { semihost(SYS_EXIT, RUN_TIME_ERROR); }

/* QEMU starts with its RAM cleared, so .bss needs nothing. */
static void reset(void) {
#ifdef __ARM_FP
    *(volatile uint32_t *)0xe000ed88 |= 0xfu << 20; /* CPACR: turn the FPU on */
#endif
    for (ptrdiff_t n = 0; n < data_end - data_start; n++) data_start[n] = data_image[n];
    main();
}

static const struct {
    uint32_t *stack;
    void (*handlers[3])(void);
} vectors __attribute__((section(".vectors"), used)) = {stack_top, {reset, fault, fault}};
