/* An ATmega328P under simavr, which prints the UART and ends when the CPU sleeps for good. */
#include <avr/interrupt.h>
#include <avr/sleep.h>

#include "board.h"

void put_char(char c) {
    UCSR0B = 1 << TXEN0;
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = (uint8_t)c;
}

void stop(void) {
    cli();
    sleep_enable();
    sleep_cpu();
}
