#include "host/capture/writer/census.h"

#include <linux/perf_event.h>

#include "common/perf_record.h"

/* All that have had one pid. */
struct process {
	uint32_t parent;
	int threads; /* started less ended, since the recording began */
	uint64_t latest;
	bool born, needed;
	bool lasts; /* it has a needed descendant whose line can no longer be followed */
};

static void note_birth(struct census *census, struct process *process, uint32_t parent)
{
	struct process *former = map_get(&census->processes, process->parent);

	if (process->born && process->needed && former)
		former->lasts = true;
	process->born = true;
	process->parent = parent;
}

/* Counts rather than follows, since each CPU's records come apart from the others'. */
static void count_task(struct census *census, const struct perf_record *record)
{
	struct perf_task task;

	if ((record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT) ||
	    !perf_task_parse(record, &task))
		return;
	struct process *process = map_get(&census->processes, (uint32_t)task.pid);

	if (!process) {
		process = NEW(struct process);
		map_put(&census->processes, (uint32_t)task.pid, process);
	}
	if (record->type == PERF_RECORD_FORK && task.pid == task.tid) {
		/* An earlier owner of the pid may have ended threads that were never counted. */
		if (task.time > process->latest)
			process->threads = MAX(process->threads, 0);
		note_birth(census, process, (uint32_t)task.parent_pid);
	}
	process->threads += record->type == PERF_RECORD_FORK ? 1 : -1;
	process->latest = MAX(process->latest, task.time);
	census->latest = MAX(census->latest, task.time);
}

void census_count(struct census *census, struct cursor payload)
{
	struct perf_record record;
	struct chunk chunk;

	while (cursor_left(&payload) && chunk_read(&payload, &chunk))
		for (struct cursor records = cursor_over(chunk.bytes, census->big_endian);
		     perf_record_next(&records, &record);)
			count_task(census, &record);
}

static bool ended_before(const struct process *process, uint64_t time)
{
	return process->born && process->threads <= 0 && process->latest < time && !process->lasts;
}

/* A process has its first maps from its parent. */
void census_mark_needed(struct census *census, uint64_t time)
{
	map_for_each(slot, &census->processes)
		((struct process *)slot->value)->needed = false;
	map_for_each(slot, &census->processes) {
		if (ended_before(slot->value, time))
			continue;
		for (struct process *process = slot->value; process && !process->needed;
		     process = map_get(&census->processes, process->parent))
			process->needed = true;
	}
}

bool census_needs(const struct census *census, uint32_t pid)
{
	const struct process *process = map_get(&census->processes, pid);

	return !process || process->needed;
}

static bool record_is_needed(const struct census *census, const struct perf_record *record)
{
	struct perf_mmap map;
	struct perf_task task;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return perf_mmap_parse(record, &map) && census_needs(census, (uint32_t)map.pid);
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return perf_task_parse(record, &task) && census_needs(census, (uint32_t)task.pid);
	default:
		/* A loss belongs to the file in which it happened. */
		return record->type != PERF_RECORD_LOST;
	}
}

static void keep_needed_records(const struct census *census, struct chunk chunk,
				struct buffer *kept)
{
	size_t start = kept->size;
	struct perf_record record;

	buffer_fill(kept, 0, CHUNK_HEADER_SIZE);
	for (struct cursor records = cursor_over(chunk.bytes, census->big_endian);
	     perf_record_next(&records, &record);) {
		if (record_is_needed(census, &record))
			buffer_add(kept, record.body.data - PERF_HEADER_SIZE,
				   PERF_HEADER_SIZE + record.body.size);
	}
	chunk.bytes.size = kept->size - start - CHUNK_HEADER_SIZE;
	chunk_write_header((uint8_t *)kept->data + start, &chunk);
	if (!chunk.bytes.size)
		kept->size = start;
}

void census_keep_needed(const struct census *census, struct cursor payload, struct buffer *kept)
{
	struct chunk chunk;

	while (cursor_left(&payload) && chunk_read(&payload, &chunk))
		keep_needed_records(census, chunk, kept);
}

void census_forget_unneeded(struct census *census)
{
	struct map needed = {0};

	map_for_each(slot, &census->processes) {
		if (((struct process *)slot->value)->needed)
			map_put(&needed, slot->key, slot->value);
		else
			free(slot->value);
	}
	map_free(&census->processes, NULL);
	census->processes = needed;
}

void census_free(struct census *census)
{
	map_free(&census->processes, free);
}
