/* Joins each second dump (common/second_dump.h) to its sample, which is the next on its CPU. */
#pragma once

#include "common/perf_sample.h"
#include "host/model/record.h"
#include "host/model/sorted_queue.h"

/* All zero is empty. */
struct second_dumps {
	VECTOR(struct waiting_dump {
		struct queue_entry entry; /* its data is NULL if none waits */
		int tid;
	})
	by_cpu;
};

/* As records arrive. Holds the entry's block. */
void second_dumps_keep(struct second_dumps *dumps, const struct queue_entry *entry, int tid);
/* True if one waited for this sample. The caller takes over the hold, and queues it first. */
bool second_dumps_match(struct second_dumps *dumps, int cpu, int tid, struct queue_entry *entry);
/* After a loss, the next sample is another. -1 is for all CPUs. */
void second_dumps_forget(struct second_dumps *dumps, int cpu);

/* Empty if the record is damaged. */
struct second_dump second_dump_parse(const struct perf_record *raw, const tw_PerfAttr *attr);
void second_dumps_free(struct second_dumps *dumps);
