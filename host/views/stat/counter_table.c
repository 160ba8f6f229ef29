#include "host/views/stat/counter_table.h"

#include <linux/perf_event.h>
#include <math.h>
#include <stdio.h>

#include "host/base/text.h"
#include "host/views/stat/counter_lines.h"
#include "host/views/stat/tallies.h"

enum {
	ALL_CLUSTERS = -1
};

struct row {
	char *name;
	uint32_t request;
	const char *missing;
	bool is_time;
	struct counter_traits traits;
	struct counter_tallies counts;
};

struct table_target {
	const char *name;
	bool has_news;
	uint64_t start_time, read_time;
	uint64_t intervals; /* shown so far */
	struct cpuset counted_cpus;
	struct counted_places places;
	unsigned unit_width, cluster_width;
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
			      const struct cpuset *counted_cpus)
{
	vector_push(&table->targets, (struct table_target){.name = name,
							   .start_time = start_time,
							   .counted_cpus = *counted_cpus,
							   .cluster_width = sizeof("other")});
}

void counter_table_add_cluster(struct counter_table *table, unsigned number, const char *name,
			       const struct cpuset *cpus)
{
	struct table_target *target = &table->targets.items[number];

	vector_push(&target->places.clusters, (struct counted_cluster){name, cpus});
	target->cluster_width = MAX(target->cluster_width, (unsigned)strlen(name) + 1);
}

/* A request may match many tracepoints, and two requests may name one counter. */
static struct row *row_for(struct table_target *target, uint32_t request, const char *name)
{
	vector_for_each(row, &target->rows)
		if ((*row)->request == request && strcmp((*row)->name, name) == 0)
			return *row;
	struct row *row = NEW(struct row);

	row->name = duplicate_text(name);
	row->request = request;
	vector_push(&target->rows, row);
	return row;
}

void counter_table_expect(struct counter_table *table, unsigned number, uint32_t request,
			  const char *name, const struct counter_traits *traits)
{
	struct table_target *target = &table->targets.items[number];
	struct row *row = row_for(target, request, name);

	row->traits = *traits;
	row->counts.is_shared = traits->is_shared;
	target->unit_width = MAX(target->unit_width, (unsigned)strlen(traits->unit));
}

void counter_table_miss(struct counter_table *table, unsigned target, uint32_t request,
			const char *name, const char *reason)
{
	if (request != PRESENCE_REQUEST)
		row_for(&table->targets.items[target], request, name)->missing = reason;
}

static struct counter_tallies *counts_for(struct table_target *target, const struct event *event)
{
	struct row *row = map_get(&target->by_event, event->index);

	if (event->request == PRESENCE_REQUEST)
		return &target->places.presence;
	if (!row) {
		row = row_for(target, event->request, event->name);
		row->is_time = event->attr && counter_is_clock(event->attr);
		row->counts.always_counts = event->attr &&
					    !(event->attr->read_format & PERF_FORMAT_GROUP) &&
					    (event->attr->type == PERF_TYPE_SOFTWARE ||
					     event->attr->type == PERF_TYPE_TRACEPOINT);
		map_put(&target->by_event, event->index, row);
	}
	return &row->counts;
}

static void tally_rows(struct table_target *target)
{
	vector_for_each(row, &target->rows)
		tallies_add_run(&(*row)->counts, &target->places);
	tallies_skip_run(&target->places.presence);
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
		.unit_width = target->unit_width,
		.cluster_width = table->style.per_cluster ? target->cluster_width : 0,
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

static const struct tally *tally_of(const struct row *row, int cluster)
{
	static const struct tally none;

	if (cluster == ALL_CLUSTERS)
		return &row->counts.whole;
	return (size_t)cluster < row->counts.by_cluster.count
		       ? &row->counts.by_cluster.items[cluster]
		       : &none;
}

/* Whether it was counted on some CPUs and not on others. Gives the first kind. */
static bool is_partial(const struct table_target *target, const struct row *row,
		       struct cpuset *cpus)
{
	*cpus = target->counted_cpus;
	cpuset_for_each(cpu, &target->counted_cpus) {
		if (!tallies_of_cpu(&row->counts, cpu))
			cpuset_remove(cpus, cpu);
	}
	return tallies_are_by_cpu(&row->counts) && !row->traits.is_shared &&
	       cpuset_count(cpus) < cpuset_count(&target->counted_cpus);
}

static bool is_comparable(const struct table_target *target, const struct row *row, int cluster)
{
	struct cpuset unused;

	return !row->traits.is_shared &&
	       (cluster != ALL_CLUSTERS || !is_partial(target, row, &unused));
}

static void remark_on(const struct table_target *target, const struct row *row, int cluster,
		      struct counter_line *line)
{
	if (row->is_time && target->elapsed.mean > 0)
		(void)snprintf(line->remark, sizeof(line->remark), "%.2f CPUs",
			       line->value / target->elapsed.mean);
	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++) {
		if (strcmp(row->name, ratios[i].event) != 0 || !is_comparable(target, row, cluster))
			continue;
		vector_for_each(base, &target->rows) {
			double divisor = tally_of(*base, cluster)->mean;

			if (strcmp((*base)->name, ratios[i].base) == 0 && divisor > 0 &&
			    is_comparable(target, *base, cluster))
				(void)snprintf(line->remark, sizeof(line->remark), "%.2f%s",
					       ratios[i].factor * line->value / divisor,
					       ratios[i].unit);
		}
	}
}

static struct counter_line row_line(const struct counter_table *table,
				    const struct table_target *target, const struct row *row,
				    const struct tally *tally)
{
	struct counter_line line = line_of(table, target, row->name, tally);

	line.missing = tally->runs ? NULL : row->missing;
	line.is_time = row->is_time;
	line.is_system_wide = row->traits.is_shared;
	if (row->traits.scale > 0) {
		line.unit = row->traits.unit;
		line.value *= row->traits.scale;
		line.deviation *= row->traits.scale;
	}
	return line;
}

static void show_cpus(struct counter_table *table, const struct table_target *target,
		      const struct row *row)
{
	for (int cpu = 0; (size_t)cpu < row->counts.cells.count; cpu++) {
		const struct tally *tally = tallies_of_cpu(&row->counts, cpu);

		if (!tally)
			continue;
		struct counter_line line = row_line(table, target, row, tally);

		line.cpu = cpu;
		show_line(table, target, &line);
	}
}

static void show_clusters(struct counter_table *table, const struct table_target *target,
			  const struct row *row)
{
	const struct counted_places *places = &target->places;
	const char *rest = places->clusters.count ? "other" : "cpu";

	for (size_t i = 0; i <= places->clusters.count; i++) {
		bool is_named = i < places->clusters.count;
		const struct tally *tally = tally_of(row, (int)i);
		struct counter_line line = row_line(table, target, row, tally);

		line.cluster = is_named ? places->clusters.items[i].name : rest;
		if (line.counted)
			remark_on(target, row, (int)i, &line);
		if (tally->runs || (is_named && row->missing))
			show_line(table, target, &line);
	}
}

static void show_whole(struct counter_table *table, const struct table_target *target,
		       const struct row *row)
{
	struct counter_line line = row_line(table, target, row, &row->counts.whole);
	char list[sizeof(((tw_Target *)NULL)->online_cpus)];
	struct cpuset cpus;

	if (is_partial(target, row, &cpus) && cpuset_format(&cpus, list, sizeof(list)))
		line.only_cpus = list;
	if (line.counted)
		remark_on(target, row, ALL_CLUSTERS, &line);
	show_line(table, target, &line);
}

static void show_row(struct counter_table *table, const struct table_target *target,
		     const struct row *row)
{
	bool by_cpu = tallies_are_by_cpu(&row->counts);

	if (by_cpu && table->style.per_cpu)
		show_cpus(table, target, row);
	else if (by_cpu && table->style.per_cluster && !row->traits.is_shared)
		show_clusters(table, target, row);
	else
		show_whole(table, target, row);
}

static void show_interval(struct counter_table *table, struct table_target *target)
{
	if (!table->style.intervals || !target->has_news)
		return;
	target->has_news = false;
	vector_for_each(row, &target->rows)
		tallies_forget_runs(&(*row)->counts);
	tally_rows(target);
	vector_for_each(row, &target->rows)
		if (!(*row)->missing || (*row)->counts.whole.runs || !target->intervals)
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
	for (size_t i = 0; i < record->counter_count; i++)
		tallies_note(counts_for(target, record->counters[i].event), record->cpu,
			     &record->counters[i]);
}

bool counter_table_show_interval(struct counter_table *table)
{
	vector_for_each(target, &table->targets)
		show_interval(table, target);
	return !table->output->buffer.size || output_flush(table->output);
}

static void tally_time(struct tally *tally, uint64_t time)
{
	tally_add(tally, (struct amount){.value = (double)time, .raw = (double)time});
}

void counter_table_end_run(struct counter_table *table, unsigned number, const tw_Started *started,
			   const tw_Finished *finished)
{
	struct table_target *target = &table->targets.items[number];

	tally_rows(target);
	vector_for_each(row, &target->rows)
		tallies_restart(&(*row)->counts);
	tallies_restart(&target->places.presence);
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
			tallies_free(&(*row)->counts);
			free((*row)->name);
			free(*row);
		}
		vector_free(&target->rows);
		vector_free(&target->places.clusters);
		tallies_free(&target->places.presence);
		map_free(&target->by_event, NULL);
	}
	vector_free(&table->targets);
	free(table);
}
