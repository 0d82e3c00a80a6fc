/* What a test image needs of its board: constants in flash, a way to print, and a way to stop. */
#include <stddef.h>
#include <stdint.h>

#ifdef __AVR__
#include <avr/io.h>
#include <avr/pgmspace.h>
#define IN_FLASH PROGMEM
#define FLASH_BYTE(address) pgm_read_byte(address)
#define GET_STACK_POINTER(pointer) ((pointer) = (uint8_t *)SP)
#else
#define IN_FLASH
#define FLASH_BYTE(address) (*(address))
#define GET_STACK_POINTER(pointer) __asm__ volatile("mov %0, sp" : "=r"(pointer))
#endif

void put_char(char c);
void stop(void);

/* A line of hex digits between angle brackets, which tell it from the emulator's own output. */
static inline void put_bytes(const void *bytes, size_t count) {
    put_char('<');
    for (size_t n = 0; n < 2 * count; n++) {
        const int digit = ((const uint8_t *)bytes)[n / 2] >> (n % 2 ? 0 : 4) & 15;
        put_char((char)(digit < 10 ? '0' + digit : 'a' + digit - 10));
    }
    put_char('>');
    put_char('\n');
}
