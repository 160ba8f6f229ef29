#include "host/model/counters.h"

#include "host/model/events.h"
#include "host/model/perf_queue.h"
#include "host/model/stream.h"

/* What one descriptor last read. */
struct reading {
	size_t count;
	uint64_t time_enabled, time_running;
	uint64_t values[];
};

/* The sum of all the descriptors of one group on one CPU. */
struct group_sum {
	int cpu;
	bool in_round;
	struct map readings; /* by descriptor */
	size_t count;
	struct counter_value values[];
};

struct counters {
	struct map shared_readings; /* of descriptors that count more than one thread */
	struct map sums;
	VECTOR(struct group_sum *) round;
	uint64_t round_time;
	VECTOR(struct counter_value) sampled;
};

static struct counters *counters_of(struct target *target)
{
	if (!target->state->counters)
		target->state->counters = NEW(struct counters);
	return target->state->counters;
}

static struct reading *reading_for(struct map *readings, uint64_t key, size_t count)
{
	struct reading *reading = map_get(readings, key);

	if (!reading || reading->count != count) {
		reading = allocate(1, sizeof(*reading) + count * sizeof(uint64_t));
		reading->count = count;
		free(map_put(readings, key, reading));
	}
	return reading;
}

/* A value that went down belongs to a counter that started again. */
static uint64_t take_delta(uint64_t *last, uint64_t value)
{
	uint64_t delta = value >= *last ? value - *last : value;

	*last = value;
	return delta;
}

static const struct event *member_of(const struct target *target, const struct perf_event *leader,
				     uint64_t id, size_t position)
{
	const struct perf_event *by_id = id ? map_get(&target->state->perf_ids, id) : NULL;

	if (by_id && by_id->event)
		return &by_id->event->event;
	const struct event_state *group = leader->event;

	if (!group)
		return NULL;
	if (position == 0)
		return &group->event;
	return position < group->members.count ? group->members.items[position] : NULL;
}

static uint64_t add_to_thread(struct task *task, const struct event *event, uint64_t delta)
{
	uint64_t *total = map_get(&task->counter_totals, event->index);

	if (!total) {
		total = NEW(uint64_t);
		map_put(&task->counter_totals, event->index, total);
	}
	return *total += delta;
}

void counters_from_sample(struct target *target, const struct perf_event *perf,
			  const struct perf_sample *sample, struct record *record)
{
	struct counters *counters = counters_of(target);
	struct task *task = tasks_get(target, sample->origin.tid);
	const struct perf_read *read = &sample->read;
	uint64_t descriptor = sample->origin.id ? sample->origin.id : perf_read_value(read, 0).id;

	if (!descriptor)
		descriptor = (uint64_t)perf->about.index << 32 | (uint32_t)sample->origin.cpu;
	/* Each thread counts by itself behind an inherited descriptor's id. */
	bool inherited = perf->about.attr.flags & ATTR_INHERIT;
	struct reading *last =
		reading_for(inherited ? &task->counter_readings : &counters->shared_readings,
			    descriptor, read->count);

	counters->sampled.count = 0;
	for (size_t i = 0; i < read->count; i++) {
		struct perf_read_value value = perf_read_value(read, i);
		const struct event *event = member_of(target, perf, value.id, i);
		uint64_t delta = take_delta(&last->values[i], value.value);

		if (event)
			vector_push(&counters->sampled,
				    (struct counter_value){event, add_to_thread(task, event, delta),
							   delta, read->time_enabled,
							   read->time_running});
	}
	record->counters = counters->sampled.items;
	record->counter_count = counters->sampled.count;
}

static struct group_sum *sum_for(struct target *target, const struct perf_event *leader, int cpu,
				 const struct perf_read *read)
{
	struct map *sums = &counters_of(target)->sums;
	uint64_t key = (uint64_t)leader->about.index << 32 | (uint32_t)cpu;
	struct group_sum *sum = map_get(sums, key);

	if (sum)
		return sum;
	sum = allocate(1, sizeof(*sum) + read->count * sizeof(sum->values[0]));
	sum->cpu = cpu;
	while (sum->count < read->count) {
		const struct event *event =
			member_of(target, leader, perf_read_value(read, sum->count).id, sum->count);

		if (!event)
			break;
		sum->values[sum->count++].event = event;
	}
	map_put(sums, key, sum);
	return sum;
}

bool counters_add_read(struct target *target, const tw_CounterRead *about, struct bytes data)
{
	struct target_state *state = target->state;
	struct counters *counters = counters_of(target);
	struct cursor cursor = cursor_over(data, state->big_endian);
	struct perf_read read;

	if (about->index >= state->perf_events.count)
		return false;
	const struct perf_event *leader = state->perf_events.items[about->index];

	if (!leader->event || !perf_read_parse(&cursor, leader->about.attr.read_format, &read) ||
	    !read.count || (about->cpu != -1 && !target_note_cpu(target, about->cpu)))
		return false;
	if (about->time != counters->round_time)
		counters_end_round(target);
	counters->round_time = about->time;
	struct group_sum *sum = sum_for(target, leader, about->cpu, &read);
	/* A CPU that came back online has a second descriptor, which only its id tells apart. */
	uint64_t descriptor = perf_read_value(&read, 0).id << 32 ^ (uint32_t)about->tid;
	struct reading *last = reading_for(&sum->readings, descriptor, read.count);
	uint64_t enabled = take_delta(&last->time_enabled, read.time_enabled);
	uint64_t running = take_delta(&last->time_running, read.time_running);

	for (size_t i = 0; i < MIN(read.count, sum->count); i++) {
		uint64_t delta = take_delta(&last->values[i], perf_read_value(&read, i).value);

		sum->values[i].total += delta;
		sum->values[i].delta += delta;
		sum->values[i].time_enabled += enabled;
		sum->values[i].time_running += running;
	}
	if (!sum->in_round)
		vector_push(&counters->round, sum);
	sum->in_round = true;
	return true;
}

void counters_end_round(struct target *target)
{
	struct counters *counters = target->state->counters;

	if (!counters)
		return;
	vector_for_each(item, &counters->round) {
		struct group_sum *sum = *item;

		perf_queue_add_counters(target, counters->round_time, sum->cpu, sum->values,
					sum->count);
		for (size_t i = 0; i < sum->count; i++)
			sum->values[i].delta = 0;
		sum->in_round = false;
	}
	counters->round.count = 0;
}

static void free_sum(void *sum)
{
	map_free(&((struct group_sum *)sum)->readings, free);
	free(sum);
}

void counters_free(struct counters *counters)
{
	if (!counters)
		return;
	map_free(&counters->shared_readings, free);
	map_free(&counters->sums, free_sum);
	vector_free(&counters->round);
	vector_free(&counters->sampled);
	free(counters);
}
