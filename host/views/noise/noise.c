#include "host/views/noise/noise.h"

#include "host/analyses/noise/noise.h"
#include "host/base/json.h"
#include "host/views/table.h"

#define COLUMN(heading, width)                                                                     \
	{                                                                                          \
		(heading), (width), false, 2                                                       \
	}
#define SPREAD_COLUMNS                                                                             \
	COLUMN("Min", 8), COLUMN("Mean", 8), COLUMN("P99", 8), COLUMN("Max", 8), COLUMN("At", 14)

static const struct column timer_columns[] = {COLUMN("CPU", 3), COLUMN("Count", 9), SPREAD_COLUMNS};
static const struct column hardware_columns[] = {COLUMN("CPU", 3), COLUMN("Periods", 9),
						 SPREAD_COLUMNS, COLUMN("Gaps", 7),
						 COLUMN("NMI", 5)};
static const struct column period_columns[] = {
	COLUMN("CPU", 3),	  COLUMN("Periods", 7),	   COLUMN("Runtime", 8),
	COLUMN("Noise", 8),	  COLUMN("Available", 10), COLUMN("Max noise", 9),
	COLUMN("Max single", 10), COLUMN("HW", 7),	   COLUMN("NMI", 5),
	COLUMN("IRQ", 7),	  COLUMN("Softirq", 7),	   COLUMN("Thread", 7)};

#define COLUMNS(array) (array), ARRAY_SIZE(array)

static const struct measure {
	const char *tracer, *context, *title;
	const struct column *columns;
	size_t column_count;
} measures[NOISE_MEASURE_COUNT] = {
	{"timerlat", "irq", "Timer latency, to the interrupt", COLUMNS(timer_columns)},
	{"timerlat", "thread", "Timer latency, to the thread", COLUMNS(timer_columns)},
	{"timerlat", "user", "Timer latency, to user space and back", COLUMNS(timer_columns)},
	{"osnoise", NULL, "Operating system noise", COLUMNS(period_columns)},
	{"hwlat", NULL, "Hardware latency: the longest gap of each period that had one",
	 COLUMNS(hardware_columns)},
};

static size_t counted_sources(enum noise_measure measure)
{
	if (measure == NOISE_HARDWARE)
		return NOISE_FROM_NMI + 1;
	return measure == NOISE_OF_PERIOD ? NOISE_SOURCE_COUNT : 0;
}

static double percent_available(const struct noise_series *series)
{
	return percent_of(series->runtime - MIN(series->values.sum, series->runtime),
			  series->runtime);
}

static void add_json_line(struct buffer *out, const struct cpu_noise *cpu,
			  enum noise_measure measure)
{
	static const char *const sources[NOISE_SOURCE_COUNT] = {"hw", "nmi", "irq", "softirq",
								"thread"};
	const struct noise_series *series = &cpu->series[measure];
	const struct histogram *values = &series->values;

	json_open_line(out, measures[measure].tracer);
	json_string(out, "target", cpu->target->name);
	json_signed(out, "cpu", cpu->cpu);
	json_optional_string(out, "context", measures[measure].context);
	json_unsigned(out, "count", values->count);
	json_unsigned(out, "min", series->min);
	json_unsigned(out, "mean", values->sum / values->count);
	json_unsigned(out, "p99", histogram_percentile(values, 0.99));
	json_unsigned(out, "max", values->max);
	json_unsigned(out, "max_time", series->max_time);
	json_unsigned(out, "last", series->last);
	if (measure == NOISE_OF_PERIOD) {
		json_unsigned(out, "runtime", series->runtime);
		json_unsigned(out, "noise", values->sum);
		json_unsigned(out, "max_single", series->max_single);
	}
	for (size_t i = 0; i < counted_sources(measure); i++)
		json_unsigned(out, sources[i], series->counts[i]);
	json_close_line(out);
}

static void add_row(struct table *table, const struct cpu_noise *cpu, enum noise_measure measure)
{
	const struct noise_series *series = &cpu->series[measure];
	const struct histogram *values = &series->values;

	table_count(table, (uint64_t)cpu->cpu);
	table_count(table, values->count);
	if (measure == NOISE_OF_PERIOD) {
		table_duration(table, series->runtime);
		table_duration(table, values->sum);
		table_printf(table, "%.5f%%", percent_available(series));
		table_duration(table, values->max);
		table_duration(table, series->max_single);
	} else {
		table_duration(table, series->min);
		table_duration(table, values->sum / values->count);
		table_duration(table, histogram_percentile(values, 0.99));
		table_duration(table, values->max);
		cell_time(table_open_cell(table), series->max_time);
		table_close_cell(table);
	}
	for (size_t i = 0; i < counted_sources(measure); i++)
		table_count(table, series->counts[i]);
	table_end_row(table);
}

/* A table for each target that has this measure. */
static void print_tables(struct output *output, const struct noise *noise,
			 enum noise_measure measure, bool names_targets)
{
	struct buffer *out = &output->buffer;
	struct table table = {out, measures[measure].columns, measures[measure].column_count,
			      .indent = 2};
	const struct target *shown = NULL;

	vector_for_each(cpu, &noise->cpus) {
		if (!(*cpu)->series[measure].values.count)
			continue;
		if ((*cpu)->target != shown) {
			shown = (*cpu)->target;
			buffer_fill(out, '\n', out->size > 0);
			text_add_printable_string(out, names_targets ? shown->name : "");
			buffer_printf(out, "%s%s\n", names_targets ? ": " : "",
				      measures[measure].title);
			table_print_headings(&table, output->colour, STYLE_BOLD);
		}
		add_row(&table, *cpu, measure);
	}
}

static void print_jsonl(struct output *output, const struct noise *noise,
			enum noise_measure measure)
{
	vector_for_each(cpu, &noise->cpus) {
		if ((*cpu)->series[measure].values.count)
			add_json_line(&output->buffer, *cpu, measure);
	}
}

bool noise_view(struct analysis *analysis, void *settings, struct error *error)
{
	const struct noise *noise = noise_attach(analysis);
	size_t target_count;

	analysis_run(analysis);
	timeline_targets(analysis->timeline, &target_count);
	if (!noise->cpus.count && selection_narrows(analysis->selection))
		warn_user("no measurement in %s matches the selectors", analysis->input_name);
	else if (!noise->cpus.count)
		return fail(
			error,
			"%s has no measurements; record with --tracer timerlat, osnoise or hwlat. "
			"The last two need a whole period, and hwlat a gap above its threshold",
			analysis->input_name);
	for (enum noise_measure measure = 0; measure < NOISE_MEASURE_COUNT; measure++) {
		if (((const struct noise_settings *)settings)->jsonl)
			print_jsonl(analysis->output, noise, measure);
		else
			print_tables(analysis->output, noise, measure, target_count > 1);
	}
	return true;
}
