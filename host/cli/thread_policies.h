/* Asks a target for the policy of each real-time thread in a recording, since no event gives it. */
#pragma once

#include "host/analyses/schedule/events.h"
#include "host/capture/session.h"

/* All zero is ready. */
struct thread_policies {
	struct sched_decoder decoder;
	struct map asked; /* by thread and priority */
};

/* Does not wait: the answer joins the recording when it comes. */
void thread_policies_note(struct thread_policies *policies, struct session *session,
			  const struct record *record);
void thread_policies_free(struct thread_policies *policies, struct session *session);
