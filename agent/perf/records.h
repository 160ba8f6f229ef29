#pragma once

/* Moves perf's records from their rings to the outbox, noting the maps and losses among them. */

#include "agent/arch/arch.h"
#include "agent/perf/faults.h"
#include "agent/perf/mender.h"
#include "common/sample_pack.h"

struct record_sender {
	struct event_set *set;
	struct sample_packer *packer;
	unsigned packer_key; /* the key frame since which it has been packing */
	struct user_registers registers;
	struct mender *mender; /* or NULL */
	struct faults faults;
};

/* False without memory. */
bool records_open(struct record_sender *sender, struct event_set *set);
void records_close(struct record_sender *sender);
/* As far as ring_look saw. */
void records_send(struct record_sender *sender, int cpu, enum ring_kind kind);
void records_send_one_sample(void *sender, int cpu);
void records_send_last_loss(struct record_sender *sender, int cpu, enum ring_kind kind);
