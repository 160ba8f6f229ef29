/* Finds the threads that died of a signal that dumps core, or by the OOM killer. */
#pragma once

#include "host/analyses/crashes/last_events.h"

/* It outlasts its record, since the files that unwinding needs may still be on their way. */
struct crash {
	/* For analysis_stack. An OOM kill's has the victim's ids and name, and no stack. */
	struct record record;
	int signal;
	const char *signal_name;
	const char *cause; /* such as "address not mapped"; NULL if the signal says it all */
	bool has_address;
	uint64_t address;
	struct thread_events *last_events;
	/* What the record points into. */
	struct raw_stack stack;
	struct arena arena;
};

struct crashes;

struct crashes *crashes_new(void);
/* Takes records in time order. Returns NULL, or a crash that the caller frees. */
struct crash *crashes_add(struct crashes *crashes, const struct record *record);
void crashes_free(struct crashes *crashes);
void crash_free(struct crash *crash);
