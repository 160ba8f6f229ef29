/* What both ends mean by a crash: a hit of signal:signal_deliver that ends in a core dump. */
#pragma once

#include <stdint.h>

#include "common/util.h"

/* MIPS numbers its signals differently, and has the flags first in a struct sigaction. */
static inline bool has_mips_signals(const char *machine)
{
	return starts_with(machine, "mips");
}

/* A bit for each: 3 to 8, 11, 24, 25 and 31, or on MIPS 3 to 8, 10 to 12, 30 and 31. */
static inline uint32_t crash_signals(const char *machine)
{
	return has_mips_signals(machine) ? 0xc0001df8 : 0x830009f8;
}

/* The fault address is a sample's PERF_SAMPLE_ADDR: after its header, id, IP, task and time. */
#define FAULT_ADDRESS_PLACE (5 * sizeof(uint64_t))
#define UNKNOWN_FAULT_ADDRESS UINT64_MAX
