/* Follows each thread's name and process through the recording. */
#pragma once

#include "host/model/target.h"

enum {
	TASK_NAME_SIZE = 16
};

struct task {
	char raw_name[TASK_NAME_SIZE]; /* as an event last gave it, to notice a change quickly */
	const char *comm;	       /* NULL: not known */
	int pid;		       /* -1: not known */
	bool exited;
	struct map counter_totals, counter_readings; /* counters.c's; the values are malloc'd */
};

struct tasks {
	struct map by_tid, spaces;
	const char *unknown_name;
};

/* The places where one kind of event names tasks. */
struct naming {
	unsigned count;
	uint32_t extent; /* of the fields below */
	struct {
		uint32_t tid_offset, name_offset;
	} places[2];
};

void tasks_init(struct target *target);
void tasks_free(struct target *target);
struct task *tasks_get(struct target *target, int tid);
void tasks_set_name(struct target *target, int tid, struct bytes name);
void tasks_fork(struct target *target, int pid, int tid, int parent_tid);
/* saved_cmdlines or saved_tgids: fills in only what is not known. */
void tasks_read_saved(struct target *target, struct bytes text, bool names);
void tasks_find_naming(struct format *format, struct naming *naming);
void tasks_apply_naming(struct target *target, const struct naming *naming, struct bytes event);
