#include "host/exports/html/series.h"

#include <fnmatch.h>

#include "host/analyses/profile/weighted_stack.h"

enum {
	BUCKETS = 2048,
	FREQUENT_EVENTS = 3
};

struct series {
	const struct event *event;
	const struct target *target;
	bool from_reads;
	uint64_t width; /* of a bucket */
	uint64_t read_before, read_at;
	double total, buckets[BUCKETS];
};

/* An event that is both sampled and read has two series, which must not be added up. */
static struct series *series_of(struct series_set *set, const struct record *record,
				const struct event *event)
{
	bool from_reads = record->type == RECORD_COUNTERS;
	struct series **slot = vector_slot(&set->all, (size_t)event->index * 2 + from_reads);

	if (!*slot) {
		*slot = NEW(struct series);
		(*slot)->event = event;
		(*slot)->target = record->target;
		(*slot)->from_reads = from_reads;
		(*slot)->width = MICROSECOND;
	}
	return *slot;
}

static void widen(struct series *series)
{
	for (size_t i = 0; i < BUCKETS; i++)
		series->buckets[i] =
			i < BUCKETS / 2 ? series->buckets[2 * i] + series->buckets[2 * i + 1] : 0;
	series->width *= 2;
}

/* Spreads the amount evenly over the time. */
static void add(struct series *series, uint64_t from, uint64_t to, double amount)
{
	while (to / series->width >= BUCKETS)
		widen(series);
	series->total += amount;
	if (from >= to) {
		series->buckets[to / series->width] += amount;
		return;
	}
	for (uint64_t at = from; at < to;) {
		uint64_t length = MIN(to - at, series->width - at % series->width);

		series->buckets[at / series->width] +=
			amount * (double)length / (double)(to - from);
		at += length;
	}
}

static void add_read(struct series *series, uint64_t time, const struct counter_value *value)
{
	double scale =
		value->time_running ? (double)value->time_enabled / (double)value->time_running : 1;

	if (time != series->read_at) {
		series->read_before = series->read_at;
		series->read_at = time;
	}
	add(series, series->read_before, time, (double)value->delta * scale);
}

void series_add_record(struct series_set *set, const struct record *record)
{
	uint64_t time = MAX(record->time, set->origin) - set->origin;

	if (record->type != RECORD_COUNTERS)
		add(series_of(set, record, record->event), time, time,
		    record->type == RECORD_SAMPLE ? (double)MAX(record->period, 1) : 1);
	for (size_t i = 0; i < record->counter_count; i++) {
		const struct counter_value *value = &record->counters[i];

		if (record->type == RECORD_COUNTERS)
			add_read(series_of(set, record, value->event), time, value);
		else if (value->event != record->event)
			add(series_of(set, record, value->event), time, time, (double)value->delta);
	}
}

/* Counters first, in their own order. */
static int compare_series(const void *left, const void *right)
{
	const struct series *a = *(struct series *const *)left, *b = *(struct series *const *)right;

	if (!a || !b)
		return COMPARE(!a, !b);
	if (!a->event->format != !b->event->format)
		return a->event->format ? 1 : -1;
	if (a->event->format && a->total != b->total)
		return COMPARE(b->total, a->total);
	return COMPARE(a->event->index * 2 + a->from_reads, b->event->index * 2 + b->from_reads);
}

static void write_one(const struct series *series, struct buffer *json)
{
	size_t used = BUCKETS;

	while (used && !series->buckets[used - 1])
		used--;
	json_open_object(json, NULL);
	json_unsigned(json, "target", series->target->index);
	json_unsigned(json, "width", series->width);
	json_unsigned(json, "isTime", event_is_clock(series->event));
	json_unsigned(json, "isRead", series->from_reads);
	json_string(json, "name", series->event->name);
	json_open_array(json, "values");
	for (size_t i = 0; i < used; i++)
		json_real(json, NULL, series->buckets[i]);
	json_close_array(json);
	json_close_object(json);
}

/* An exit's rate repeats its entry's. */
static bool is_exit(const struct event *event)
{
	return fnmatch("*_exit", event->name, 0) == 0;
}

void series_write(struct series_set *set, struct payload *payload)
{
	size_t events = 0;

	vector_sort(&set->all, compare_series);
	json_open_array(&payload->json, "series");
	vector_for_each(series, &set->all) {
		const struct event *event = *series ? (*series)->event : NULL;

		if (event && (!event->format || (!is_exit(event) && events++ < FREQUENT_EVENTS)))
			write_one(*series, &payload->json);
	}
	json_close_array(&payload->json);
}

void series_free(struct series_set *set)
{
	vector_for_each(series, &set->all)
		free(*series);
	vector_free(&set->all);
}
