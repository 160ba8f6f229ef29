#pragma once

/*
 * Completes the stack dumps that an s390x kernel cuts short. Events of its own, which never leave
 * the target, tell kept_stacks.h of each context switch, fork and page fault.
 */

#include "agent/arch/arch.h"
#include "agent/perf/event_set.h"
#include "common/perf_sample.h"
#include "config.h"

#define MENDS_STACKS (CONFIG_MEND_STACKS && ARCH_CUTS_STACK_DUMPS)

struct mender;

/* After the session's own events. NULL if they need none, or the kernel refuses. */
struct mender *mender_open(struct event_set *sampled);
void mender_free(struct mender *mender);
struct event_set *mender_events(struct mender *mender);
void mender_add_cpu(struct mender *mender, int cpu);

/* Has `send_one` take each record that the last look at the sample rings saw up to `until`. */
void mender_merge(struct mender *mender, uint64_t until, void (*send_one)(void *context, int cpu),
		  void *context);
/* From `send_one`. If it can add to the dump, it points the first two at a copy until next time. */
void mender_mend(struct mender *mender, struct perf_record *record, struct perf_sample *sample,
		 const tw_PerfAttr *attr);
