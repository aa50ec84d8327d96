/* The latest reports, kept so that the host can ask for them again. */
#pragma once
#include "port.h"

enum { HISTORY = 64 };

extern Report history[HISTORY];
extern volatile uint16_t reported;

/* Only the engine, or whoever holds its lock, may report. */
INLINE void report(uint8_t what, uint8_t id, uint32_t value)
{
    uint16_t number = reported;
    Report *entry = &history[(uint8_t)number % HISTORY];
    entry->what = what;
    entry->id = id;
    entry->value = value;
    reported = number + 1;
}
