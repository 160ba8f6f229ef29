#include "host/analyses/crashes/last_events.h"

enum {
	THREADS_BETWEEN_SWEEPS = 4096
};

static uint64_t key_of(const struct target *target, int tid)
{
	return (uint64_t)target->index << 32 | (uint32_t)tid;
}

/* No event need tell of a thread's end, so those that have long been silent are forgotten. */
static void sweep(struct last_events *last)
{
	struct map recent = {0};

	map_for_each(slot, &last->threads) {
		struct thread_events *events = slot->value;

		if (events->is_recent) {
			events->is_recent = false;
			map_put(&recent, slot->key, events);
		} else {
			thread_events_free(events);
		}
	}
	map_free(&last->threads, NULL);
	last->threads = recent;
	last->survivors = recent.count;
}

static void add_for_thread(struct last_events *last, const struct record *record, int tid)
{
	struct thread_events *events = map_get(&last->threads, key_of(record->target, tid));

	if (!events) {
		if (last->threads.count >= last->survivors + THREADS_BETWEEN_SWEEPS)
			sweep(last);
		events = NEW(struct thread_events);
		map_put(&last->threads, key_of(record->target, tid), events);
	}
	struct kept_event *kept = &events->ring[events->count++ % LAST_EVENT_COUNT];

	events->is_recent = true;
	kept->payload.size = 0;
	buffer_add(&kept->payload, record->payload.data, record->payload.size);
	kept->record = (struct record){.type = RECORD_EVENT,
				       .cpu = record->cpu,
				       .pid = record->pid,
				       .tid = record->tid,
				       .time = record->time,
				       .target = record->target,
				       .event = record->event,
				       .comm = record->comm,
				       .buffer = record->buffer,
				       .payload = buffer_bytes(&kept->payload)};
}

static bool is_in_interrupt(const struct record *record)
{
	return record->payload.size > COMMON_FLAGS_OFFSET &&
	       record->payload.data[COMMON_FLAGS_OFFSET] & (FLAG_HARDIRQ | FLAG_SOFTIRQ | FLAG_NMI);
}

void last_events_add(struct last_events *last, const struct record *record, int subject)
{
	if (subject > 0)
		add_for_thread(last, record, subject);
	if (record->tid > 0 && record->tid != subject && !is_in_interrupt(record))
		add_for_thread(last, record, record->tid);
}

struct thread_events *last_events_take(struct last_events *last, const struct target *target,
				       int tid)
{
	return map_remove(&last->threads, key_of(target, tid)) ?: NEW(struct thread_events);
}

void last_events_free(struct last_events *last)
{
	map_free(&last->threads, thread_events_free);
}

const struct record *thread_events_at(const struct thread_events *events, size_t index)
{
	uint64_t at = events->count - MIN(events->count, LAST_EVENT_COUNT) + index;

	return at < events->count ? &events->ring[at % LAST_EVENT_COUNT].record : NULL;
}

void thread_events_free(void *pointer)
{
	struct thread_events *events = pointer;

	for (size_t i = 0; i < LAST_EVENT_COUNT; i++)
		buffer_free(&events->ring[i].payload);
	free(events);
}
