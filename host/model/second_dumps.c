#include "host/model/second_dumps.h"

static void drop(struct waiting_dump *waiting)
{
	block_drop(waiting->entry.block);
	*waiting = (struct waiting_dump){0};
}

void second_dumps_keep(struct second_dumps *dumps, const struct queue_entry *entry, int tid)
{
	if (entry->cpu < 0)
		return;
	struct waiting_dump *waiting = vector_slot(&dumps->by_cpu, (size_t)entry->cpu);

	block_hold(entry->block);
	drop(waiting);
	*waiting = (struct waiting_dump){*entry, tid};
}

bool second_dumps_match(struct second_dumps *dumps, int cpu, int tid, struct queue_entry *entry)
{
	if ((size_t)cpu >= dumps->by_cpu.count || !dumps->by_cpu.items[cpu].entry.data)
		return false;
	struct waiting_dump *waiting = &dumps->by_cpu.items[cpu];
	bool matches = waiting->tid == tid;

	*entry = waiting->entry;
	if (matches)
		block_hold(entry->block);
	drop(waiting);
	return matches;
}

void second_dumps_forget(struct second_dumps *dumps, int cpu)
{
	vector_for_each(waiting, &dumps->by_cpu) {
		if (cpu < 0 || waiting->entry.cpu == cpu)
			drop(waiting);
	}
}

struct second_dump second_dump_parse(const struct perf_record *raw, const tw_PerfAttr *attr)
{
	struct perf_sample sample;

	if (!perf_sample_parse(raw, attr, &sample) || sample.registers.size != sizeof(uint64_t))
		return (struct second_dump){0};
	return (struct second_dump){sample.callchain,
				    load_u64(sample.registers.data, raw->big_endian), sample.stack};
}

void second_dumps_free(struct second_dumps *dumps)
{
	second_dumps_forget(dumps, -1);
	vector_free(&dumps->by_cpu);
}
