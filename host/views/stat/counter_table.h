/* Gathers what `stat` prints: counts by target, counter and CPU, over intervals or runs. */
#pragma once

#include "common/cpuset.h"
#include "host/base/output.h"
#include "host/layouts/counter_names.h"
#include "host/model/timeline.h"
#include "host/views/stat/baseline.h"

struct counter_table;

struct counter_style {
	bool per_cpu, per_cluster, intervals, jsonl;
	const struct baseline *baseline; /* may be empty */
	struct gate *gate;
};

struct counter_table *counter_table_new(const struct counter_style *style, struct output *output);
/* In the timeline's order, which gives its number. The names here and below must outlive the table.
 */
void counter_table_add_target(struct counter_table *table, const char *name, uint64_t start_time,
			      const struct cpuset *counted_cpus);
void counter_table_add_cluster(struct counter_table *table, unsigned number, const char *name,
			       const struct cpuset *cpus);
/* Adds a counter's row; rows are printed in the order of these calls. */
void counter_table_expect(struct counter_table *table, unsigned number, uint32_t request,
			  const char *name, const struct counter_traits *traits);
/* It may still be counted on another cluster. */
void counter_table_miss(struct counter_table *table, unsigned target, uint32_t request,
			const char *name, const char *reason);

void counter_table_add(struct counter_table *table, const struct record *record);
/* Prints the reads so far, if the style has intervals. False once writing has failed. */
bool counter_table_show_interval(struct counter_table *table);
void counter_table_end_run(struct counter_table *table, unsigned number, const tw_Started *started,
			   const tw_Finished *finished);
/* Prints the totals, and frees the table. */
void counter_table_finish(struct counter_table *table);
