/* Turns each event that the user named into the messages that ask an agent for it. */
#pragma once

#include "host/capture/request/request.h"

/* What turning one target's events into messages works from. */
struct request_builder {
	struct request *request;
	struct session *session;
	const struct target_options *target;
	const struct probe_resolver *resolver;
	const char *program; /* that uprobes look for libraries through; may be NULL */
	bool counting, needs_maps, dumps_stacks;
	bool has_probes; /* they are placed and named */
	bool reads_each_cpu;
	const struct cluster *cluster; /* that counters are confined to; may be NULL */
	uint64_t max_frequency;	       /* 0 until asked */
	struct error *error;
};

/* Appends the messages for the requests with these numbers, but for `end` itself. */
bool request_add_events(struct request_builder *builder, uint32_t first, uint32_t end);
