/* What both ends mean by a crash: a hit of signal:signal_deliver that ends in a core dump. */
#pragma once

#include <stdint.h>

/* A bit for each signal whose default action that is: 3 to 8, 11, 24, 25 and 31. */
#define CRASH_SIGNALS UINT32_C(0x830009f8)
/* The fault address is a sample's PERF_SAMPLE_ADDR: after its header, id, IP, task and time. */
#define FAULT_ADDRESS_PLACE (5 * sizeof(uint64_t))
#define UNKNOWN_FAULT_ADDRESS UINT64_MAX
