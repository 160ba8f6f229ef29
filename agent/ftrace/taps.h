#pragma once

/*
 * Taps are the probes that fetch what system calls point at. The kernel fetches a fixed amount, so
 * what lies past the end, such as the environment after argv, is zeroed before it leaves the
 * target.
 */

#include "common/wire.pb.h"

/* For a tap that has just been defined, as the event with this id. False if there are too many. */
bool taps_add(const tw_AddProbe *probe, uint64_t id);
void taps_forget(void);
/* The records of one page. */
void taps_trim(uint8_t *records, size_t size, size_t long_size);
