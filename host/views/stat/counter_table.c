#include "host/views/stat/counter_table.h"

#include <linux/perf_event.h>
#include <math.h>
#include <stdio.h>

#include "host/base/text.h"
#include "host/layouts/counter_names.h"
#include "host/views/stat/counter_lines.h"

struct reading {
	uint64_t value, enabled, running;
};

/* Over the runs so far. */
struct tally {
	unsigned runs;
	double mean, squares; /* for the variance, by Welford's method */
	double raw, enabled, running;
};

struct cell {
	bool seen;
	struct reading now, shown;
	struct tally tally;
};

struct row {
	char *name;
	const char *missing;
	bool is_time, bound;
	bool always_counts; /* it needs no turn on a PMU */
	struct tally tally;
	VECTOR(struct cell) cells; /* by CPU plus one */
};

struct table_target {
	const char *name;
	bool follows_tasks, has_news;
	uint64_t start_time, read_time;
	uint64_t intervals; /* shown so far */
	VECTOR(struct row *) rows;
	struct map by_event; /* in this run */
	struct tally elapsed, user, system;
};

struct counter_table {
	struct counter_style style;
	struct output *output;
	VECTOR(struct table_target) targets;
};

/* The ratios shown beside a counter: its count divided by that of `base`. */
static const struct {
	const char *event, *base;
	double factor;
	const char *unit;
} ratios[] = {
	{"cycles", "task-clock", 1, " GHz"},
	{"instructions", "cycles", 1, " per cycle"},
	{"branch-misses", "branches", 100, "% of branches"},
	{"cache-misses", "cache-references", 100, "% of references"},
};

struct counter_table *counter_table_new(const struct counter_style *style, struct output *output)
{
	struct counter_table *table = NEW(struct counter_table);

	table->style = *style;
	table->output = output;
	return table;
}

void counter_table_add_target(struct counter_table *table, const char *name, uint64_t start_time,
			      bool follows_tasks)
{
	vector_push(&table->targets, (struct table_target){.name = name,
							   .start_time = start_time,
							   .follows_tasks = follows_tasks});
}

static struct row *add_row(struct table_target *target, const char *name)
{
	struct row *row = NEW(struct row);

	row->name = duplicate_text(name);
	vector_push(&target->rows, row);
	return row;
}

/* A counter may be named twice, as in two groups. */
static struct row *unclaimed_row(struct table_target *target, const char *name)
{
	vector_for_each(row, &target->rows)
		if (!(*row)->bound && !(*row)->missing && strcmp((*row)->name, name) == 0)
			return *row;
	return add_row(target, name);
}

void counter_table_expect(struct counter_table *table, unsigned target, const char *name)
{
	add_row(&table->targets.items[target], name);
}

void counter_table_miss(struct counter_table *table, unsigned target, const char *name,
			const char *reason)
{
	unclaimed_row(&table->targets.items[target], name)->missing = reason;
}

static struct cell *cell_for(struct table_target *target, const struct event *event, int cpu)
{
	struct row *row = map_get(&target->by_event, event->index);

	if (!row) {
		row = unclaimed_row(target, event->name);
		row->bound = true;
		row->is_time = event->attr && counter_is_clock(event->attr);
		row->always_counts = event->attr &&
				     !(event->attr->read_format & PERF_FORMAT_GROUP) &&
				     (event->attr->type == PERF_TYPE_SOFTWARE ||
				      event->attr->type == PERF_TYPE_TRACEPOINT);
		map_put(&target->by_event, event->index, row);
	}
	return vector_slot(&row->cells, (size_t)cpu + 1);
}

static void tally_add(struct tally *tally, double value, double raw, double enabled, double running)
{
	double step = value - tally->mean;

	tally->mean += step / ++tally->runs;
	tally->squares += step * (value - tally->mean);
	tally->raw += raw;
	tally->enabled += enabled;
	tally->running += running;
}

static struct reading unshown(const struct cell *cell)
{
	return (struct reading){cell->now.value - cell->shown.value,
				cell->now.enabled - cell->shown.enabled,
				cell->now.running - cell->shown.running};
}

/*
 * A task's counter on one CPU is enabled wherever the task runs, so only the CPUs together tell
 * how much was missed.
 */
static struct reading times_of_tasks(const struct row *row)
{
	struct reading all = {0};

	vector_for_each(cell, &row->cells) {
		all.enabled = MAX(all.enabled, unshown(cell).enabled);
		all.running += unshown(cell).running;
	}
	return all;
}

/* Adds what was counted since the last call to the tallies, as one more run. */
static void tally_row(const struct table_target *target, struct row *row)
{
	struct reading shared = times_of_tasks(row);
	/*
	 * Enabled and running times are read a moment apart, those of several CPUs even more so.
	 * A gap of one part in `slack` is therefore not missed time.
	 */
	uint64_t slack = target->follows_tasks && row->cells.count > 1 ? 20 : 1000;
	double value = 0, raw = 0, enabled = 0, running = 0;

	vector_for_each(cell, &row->cells) {
		struct reading own = unshown(cell), times = target->follows_tasks ? shared : own;
		double scaled = (double)own.value;

		if (!cell->seen)
			continue;
		if (row->always_counts || times.running + times.enabled / slack >= times.enabled)
			times.running = times.enabled;
		else if (times.running)
			scaled *= (double)times.enabled / (double)times.running;
		tally_add(&cell->tally, scaled, (double)own.value, (double)times.enabled,
			  (double)times.running);
		value += scaled;
		raw += (double)own.value;
		enabled += (double)times.enabled;
		running += (double)times.running;
		cell->shown = cell->now;
	}
	if (row->bound)
		tally_add(&row->tally, value, raw, enabled, running);
}

static struct counter_line line_of(const struct counter_table *table,
				   const struct table_target *target, const char *event,
				   const struct tally *tally)
{
	return (struct counter_line){
		.target = target->name,
		.event = event,
		.labelled = table->style.intervals && table->targets.count > 1,
		.timed = table->style.intervals,
		.time = target->read_time - MIN(target->read_time, target->start_time),
		.cpu = -1,
		.counted = tally->runs && (tally->running > 0 || tally->enabled <= 0),
		.value = tally->mean,
		.raw = tally->runs ? (uint64_t)MIN(tally->raw / tally->runs, (double)INT64_MAX) : 0,
		.running = tally->enabled > 0 ? tally->running / tally->enabled : tally->runs > 0,
		.runs = tally->runs,
		.deviation = tally->runs > 1 ? sqrt(tally->squares / (tally->runs - 1)) : 0,
	};
}

static void show_line(struct counter_table *table, const struct table_target *target,
		      struct counter_line *line)
{
	baseline_compare(table->style.baseline, table->style.gate,
			 (size_t)(target - table->targets.items), table->targets.count > 1, line);
	(table->style.jsonl ? counter_line_json : counter_line_text)(&table->output->buffer, line);
}

static void remark_on(const struct table_target *target, const struct row *row,
		      struct counter_line *line)
{
	if (row->is_time && target->elapsed.mean > 0)
		(void)snprintf(line->remark, sizeof(line->remark), "%.2f CPUs",
			       line->value / target->elapsed.mean);
	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++) {
		if (strcmp(row->name, ratios[i].event) != 0)
			continue;
		vector_for_each(base, &target->rows)
			if (strcmp((*base)->name, ratios[i].base) == 0 && (*base)->tally.mean > 0)
				(void)snprintf(line->remark, sizeof(line->remark), "%.2f%s",
					       ratios[i].factor * line->value / (*base)->tally.mean,
					       ratios[i].unit);
	}
}

static void show_row(struct counter_table *table, const struct table_target *target,
		     const struct row *row)
{
	bool by_cpu = table->style.per_cpu && row->cells.count > 1;

	for (size_t i = 0; i < (by_cpu ? row->cells.count : 1); i++) {
		struct counter_line line =
			line_of(table, target, row->name,
				by_cpu ? &row->cells.items[i].tally : &row->tally);

		if (by_cpu && !row->cells.items[i].seen)
			continue;
		line.cpu = by_cpu ? (int)i - 1 : -1;
		line.missing = row->missing;
		line.is_time = row->is_time;
		if (!by_cpu && line.counted)
			remark_on(target, row, &line);
		show_line(table, target, &line);
	}
}

static void show_interval(struct counter_table *table, struct table_target *target)
{
	if (!table->style.intervals || !target->has_news)
		return;
	target->has_news = false;
	vector_for_each(row, &target->rows) {
		(*row)->tally = (struct tally){0};
		vector_for_each(cell, &(*row)->cells)
			cell->tally = (struct tally){0};
		tally_row(target, *row);
	}
	vector_for_each(row, &target->rows)
		if (!(*row)->missing || !target->intervals)
			show_row(table, target, *row);
	target->intervals++;
}

void counter_table_add(struct counter_table *table, const struct record *record)
{
	if (record->target->index >= table->targets.count)
		return;
	struct table_target *target = &table->targets.items[record->target->index];

	if (record->time != target->read_time)
		show_interval(table, target);
	target->read_time = record->time;
	target->has_news = true;
	for (size_t i = 0; i < record->counter_count; i++) {
		const struct counter_value *value = &record->counters[i];
		struct cell *cell = cell_for(target, value->event, record->cpu);

		cell->seen = true;
		cell->now =
			(struct reading){value->total, value->time_enabled, value->time_running};
	}
}

bool counter_table_show_interval(struct counter_table *table)
{
	vector_for_each(target, &table->targets)
		show_interval(table, target);
	return !table->output->buffer.size || output_flush(table->output);
}

static void tally_time(struct tally *tally, uint64_t time)
{
	tally_add(tally, (double)time, (double)time, 0, 0);
}

void counter_table_end_run(struct counter_table *table, unsigned number, const tw_Started *started,
			   const tw_Finished *finished)
{
	struct table_target *target = &table->targets.items[number];

	vector_for_each(row, &target->rows) {
		tally_row(target, *row);
		(*row)->bound = false;
		vector_for_each(cell, &(*row)->cells)
			cell->now = cell->shown = (struct reading){0};
	}
	map_free(&target->by_event, NULL);
	tally_time(&target->elapsed, finished->time - MIN(started->time, finished->time));
	if (finished->command_ended) {
		tally_time(&target->user, finished->command_user_time);
		tally_time(&target->system, finished->command_system_time);
	}
}

static void show_time(struct counter_table *table, const struct table_target *target,
		      const char *name, const struct tally *tally)
{
	struct counter_line line = line_of(table, target, name, tally);

	line.is_time = true;
	if (tally->runs)
		show_line(table, target, &line);
}

static void show_totals(struct counter_table *table, const struct table_target *target)
{
	struct buffer *out = &table->output->buffer;
	bool text = !table->style.jsonl;

	if (text) {
		buffer_add_text(out, out->size ? "\nCounts on " : "Counts on ");
		text_add_printable_string(out, target->name);
		if (target->elapsed.runs > 1)
			buffer_printf(out, ", mean of %u runs", target->elapsed.runs);
		buffer_add_text(out, ":\n\n");
	}
	vector_for_each(row, &target->rows)
		show_row(table, target, *row);
	if (text)
		buffer_add_char(out, '\n');
	show_time(table, target, "elapsed", &target->elapsed);
	show_time(table, target, "user", &target->user);
	show_time(table, target, "system", &target->system);
}

void counter_table_finish(struct counter_table *table)
{
	vector_for_each(target, &table->targets) {
		if (!table->style.intervals && target->elapsed.runs)
			show_totals(table, target);
		vector_for_each(row, &target->rows) {
			vector_free(&(*row)->cells);
			free((*row)->name);
			free(*row);
		}
		vector_free(&target->rows);
		map_free(&target->by_event, NULL);
	}
	vector_free(&table->targets);
	free(table);
}
