/* Checks each numbered command against the limits, and hands it to the engine. */
#pragma once
#include "port.h"

void commands_reset(void);
bool commands_configured(void);
void commands_run(uint8_t type, uint8_t *body, uint8_t size); /* may alter the body */
