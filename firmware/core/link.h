/* Frames (COBS, CRC-32, numbered both ways) and the heartbeat. Main loop only. */
#pragma once
#include "port.h"

void link_boot(void);
void link_receive(uint8_t byte);
void link_poll(uint8_t ticks); /* `ticks` of 1.024 ms have passed since the last call */
