#pragma once

#include "host/model/target.h"

enum {
	TASK_NAME_SIZE = 16
};

struct task {
	char raw_name[TASK_NAME_SIZE]; /* as an event last gave it, to notice a change quickly */
	const char *comm;	       /* NULL: not known */
	int pid;		       /* -1: not known */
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

struct mapped_files {
	struct interner keys;
	struct map by_key, identities;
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

struct address_space *spaces_get(struct target *target, int pid);
void spaces_map(struct target *target, struct address_space *space, struct mapping mapping);
/* Replaces a process's mappings with its parent's or, for a parent of -1, with none. */
void spaces_reset(struct target *target, int pid, int parent_pid);
void spaces_free(struct target *target);

void files_identify(struct target *target, const tw_MappedFile *about, struct bytes path);
/* build_id is what the map itself says, and may be empty. */
const struct mapped_file *files_find(struct target *target, struct bytes path, uint64_t device,
				     uint64_t inode, struct bytes build_id);
