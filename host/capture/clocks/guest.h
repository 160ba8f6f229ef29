/* Ties a KVM guest's clock to its hypervisor's through the TSC, which is exact. */
#pragma once

#include "host/base/memory.h"
#include "host/capture/clocks/clock_meter.h"

struct session;

/* How a guest's TSC follows its hypervisor's: (host * ratio >> fraction_bits) + offset. */
struct tsc_relation {
	uint64_t offset, ratio;
	unsigned fraction_bits;
};

/* A target that runs under KVM on another target. */
struct guest {
	struct session *hypervisor;
	VECTOR(uint32_t) threads; /* on the hypervisor, by the guest's CPU */
	struct tsc_relation tsc;  /* ratio 0: not known */
};

/* What reading a clock and the TSC one after the other may be out by. */
#define GUEST_CLOCK_ERROR MICROSECOND

/* Whether this relation fits the latest measurements of the guest's and its hypervisor's clocks. */
bool guest_tsc_agrees(const struct session *session, const struct tsc_relation *tsc);
/* Whether the TSC relation is known, and still agrees with the latest measurements. */
bool guest_clock_is_exact(const struct session *session);
/* The guest's clock when the hypervisor's TSC read host_cycles, from two of its own readings. */
uint64_t guest_time_at(const struct guest *guest, const struct clock_reading readings[2],
		       uint64_t host_cycles);
