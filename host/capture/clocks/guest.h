#pragma once

#include "host/base/memory.h"
#include "host/capture/clocks/clock_meter.h"

struct capture;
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

/* Sets each guest's hypervisor, from --guest-of or a vsock link to a guest of a local target. */
bool guests_pair(struct capture *capture, struct error *error);
/* Finds the guest's VM on its hypervisor, once both clocks are measured. Warns if it cannot. */
void guest_find_machine(struct session *session);
void guest_record(struct session *session);

/* Whether the TSC relation is known, and still agrees with the latest measurements. */
bool guest_clock_is_exact(const struct session *session);
/* The guest's clock when the hypervisor's TSC read host_cycles, from two of its own readings. */
uint64_t guest_time_at(const struct guest *guest, const struct clock_reading readings[2],
		       uint64_t host_cycles);
