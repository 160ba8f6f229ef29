/* Works out how much of a guest's time went to exits and to other tasks of its host. */
#pragma once

#include "host/analyses/schedule/schedule.h"

/* Where the time went that a guest believed it had, for one of its tasks or a whole vCPU. */
struct guest_split {
	const struct target *guest;
	const struct sched_task *task; /* the guest's; NULL for a vCPU */
	int vcpu;
	uint64_t total; /* only while the host was recorded too */
	/* The part of it after the host's latest event, whose time was `host_seen`. */
	uint64_t unconfirmed, host_seen;
	struct shares exits;	 /* by reason, without the preemptions inside them */
	struct shares preempted; /* by what ran on the host instead */
};

struct guests {
	struct schedule *schedule;
	struct map by_thread, by_cpu, by_task;
	VECTOR(struct vcpu *) vcpus;
	VECTOR(struct guest_split *)
	splits; /* after guests_finish: vCPUs, then the longest tasks */
};

void guests_listen(struct guests *guests, struct schedule *schedule, struct timeline *timeline);
void guests_finish(struct guests *guests);
/* Whether this is a guest whose hypervisor's scheduling was recorded. */
bool guests_saw_host(const struct guests *guests, const struct target *target);
void guests_free(struct guests *guests);

/* The time in which the guest's own code ran. */
uint64_t guest_split_running(const struct guest_split *split);
