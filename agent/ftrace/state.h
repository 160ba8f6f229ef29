#pragma once

#include "agent/failure.h"
#include "agent/ftrace/buffer.h"
#include "agent/ftrace/ftrace.h"

/* Shared by the files of this folder. */

/* A pid filter covers a whole instance, so what stays system-wide needs one of its own. */
enum buffer_use {
	FOR_SCOPE,
	FOR_SYSTEM,
	FOR_CALL_SITES,
	FOR_KERNEL_STACKS,
	TOP_LEVEL
};

struct trigger {
	const struct buffer *buffer;
	char file[400];
	char *filter;
};

struct ftrace {
	const struct scope *scope;
	struct perf *perf;
	int tracefs;
	int lock;     /* held while the top level or a global setting is ours */
	char tag[16]; /* tells this session's instances and probes from another's */
	char marker_path[400];
	struct buffer buffers[FTRACE_BUFFERS_MAX];
	bool filters_tasks;		    /* FOR_SCOPE holds events that belong to tasks */
	bool follows_kernel_threads;	    /* and events that they may cause for those tasks */
	char *others_filter;		    /* see reach.h */
	struct buffer *traced, *call_sites; /* where function tracers run */
	struct trigger *triggers;
	size_t trigger_count;
	const char *flag_event;
	unsigned false_wakings;
	uint64_t hurry_at; /* when to read again, while buffers fill faster than polls wake us */
};

/* ftrace.c */
/* Makes the instance on first use. */
struct buffer *ftrace_instance(struct ftrace *ftrace, enum buffer_use use, tw_Failure *failure);
/* Sets a file that holds one value, logging the change if the buffer is shared. */
bool ftrace_set(struct ftrace *ftrace, const struct buffer *buffer, const char *file,
		const char *value, tw_Failure *failure);
bool ftrace_configure(struct ftrace *ftrace, const struct buffer *buffer, tw_Failure *failure);
/* Limits events or functions (`kind` is "event" or "function") to the scope's tasks. */
bool ftrace_filter_tasks(struct ftrace *ftrace, const struct buffer *buffer, const char *kind,
			 tw_Failure *failure);

/* events.c */
bool events_enable(struct ftrace *ftrace, tw_Failure *failure);
/* Of one system, or with NULL of all. */
void events_send_formats(const struct ftrace *ftrace, const char *system);

/* kernel_stacks.c */
/* Call it before the event is enabled elsewhere, so that each stack precedes its sample. */
bool kernel_stacks_enable(struct ftrace *ftrace, const char *system, const char *name,
			  const tw_AddTracepoint *wanted, tw_Failure *failure);

/* probes.c */
bool probes_define(struct ftrace *ftrace, tw_Failure *failure);
/* The system that the host knows an event by; NULL for another session's probe. */
const char *probes_public_system(const struct ftrace *ftrace, const char *system);

/* top_level.c */
/* Fails with IN_USE if anyone else is using it. */
struct buffer *top_level_claim(struct ftrace *ftrace, tw_Failure *failure);
/* Claims a top-level setting that must be unset now, and will be again. */
bool top_level_claim_setting(struct ftrace *ftrace, const char *file, tw_Failure *failure);

/* tracer.c */
bool tracer_configure(struct ftrace *ftrace, const struct request_item *item, tw_Failure *failure);
bool tracer_attach(struct ftrace *ftrace, const tw_SetTracer *wanted, tw_Failure *failure);

/* trigger.c */
bool trigger_add(struct ftrace *ftrace, const struct buffer *buffer, const char *event,
		 const char *filter);
bool triggers_arm(struct ftrace *ftrace, tw_Failure *failure);
