#include "host/analyses/noise/noise.h"

static bool is_named(const struct event *event, const char *name)
{
	return event->format && strcmp(event->name, name) == 0;
}

static bool is_noise(const struct event *event)
{
	return is_named(event, "ftrace:timerlat") || is_named(event, "ftrace:osnoise") ||
	       is_named(event, "ftrace:hwlat");
}

/* 0 if this kernel lacks the field. */
static uint64_t number(const struct record *record, const char *name)
{
	const struct field *field = format_field(record->event->format, name);

	return field ? field_number(field, record->payload) : 0;
}

static struct noise_series *add_value(struct noise *noise, const struct record *record,
				      enum noise_measure measure, uint64_t value)
{
	uint64_t place = (uint64_t)record->target->index << 32 | (uint32_t)record->cpu;
	struct cpu_noise *cpu = map_get(&noise->by_place, place);

	if (!cpu) {
		cpu = NEW(struct cpu_noise);
		cpu->target = record->target;
		cpu->cpu = record->cpu;
		map_put(&noise->by_place, place, cpu);
		vector_push(&noise->cpus, cpu);
	}
	struct noise_series *series = &cpu->series[measure];

	if (!series->values.count || value > series->values.max)
		series->max_time = record->time;
	series->min = series->values.count ? MIN(series->min, value) : value;
	series->last = value;
	histogram_add(&series->values, value);
	return series;
}

static void add_osnoise(struct noise *noise, const struct record *record)
{
	static const char *const counts[NOISE_SOURCE_COUNT] = {"hw_count", "nmi_count", "irq_count",
							       "softirq_count", "thread_count"};
	struct noise_series *series =
		add_value(noise, record, NOISE_OF_PERIOD, number(record, "noise") * MICROSECOND);

	series->runtime += number(record, "runtime") * MICROSECOND;
	series->max_single = MAX(series->max_single, number(record, "max_sample") * MICROSECOND);
	for (size_t i = 0; i < NOISE_SOURCE_COUNT; i++)
		series->counts[i] += number(record, counts[i]);
}

/* A gap falls between the loop's two readings of the clock, or between its rounds. */
static void add_hwlat(struct noise *noise, const struct record *record)
{
	uint64_t gap = MAX(number(record, "duration"), number(record, "outer_duration"));
	struct noise_series *series = add_value(noise, record, NOISE_HARDWARE, gap * MICROSECOND);

	series->counts[NOISE_FROM_HARDWARE] += number(record, "count");
	series->counts[NOISE_FROM_NMI] += number(record, "nmi_count");
}

static bool add_record(void *noise, const struct record *record, bool selected)
{
	(void)selected;
	if (record->type != RECORD_EVENT || record->cpu < 0)
		return true;
	if (is_named(record->event, "ftrace:osnoise"))
		add_osnoise(noise, record);
	else if (is_named(record->event, "ftrace:hwlat"))
		add_hwlat(noise, record);
	else if (number(record, "context") <= NOISE_TIMER_USER)
		add_value(noise, record, (enum noise_measure)number(record, "context"),
			  number(record, "timer_latency"));
	return true;
}

static int compare_places(const void *first, const void *second)
{
	const struct cpu_noise *a = *(struct cpu_noise *const *)first;
	const struct cpu_noise *b = *(struct cpu_noise *const *)second;

	return COMPARE(a->target->index, b->target->index) ?: COMPARE(a->cpu, b->cpu);
}

static void finish(void *context)
{
	struct noise *noise = context;

	vector_sort(&noise->cpus, compare_places);
}

static void free_noise(void *context)
{
	struct noise *noise = context;

	vector_for_each(cpu, &noise->cpus) {
		for (size_t i = 0; i < NOISE_MEASURE_COUNT; i++)
			histogram_free(&(*cpu)->series[i].values);
	}
	map_free(&noise->by_place, free);
	vector_free(&noise->cpus);
	free(noise);
}

const struct noise *noise_attach(struct analysis *analysis)
{
	struct noise *noise = NEW(struct noise);

	analysis_attach(analysis, (struct consumer){.context = noise,
						    .wants_event = is_noise,
						    .add = add_record,
						    .finish = finish,
						    .free = free_noise});
	return noise;
}
