#include "host/views/stat/tallies.h"

/*
 * Enabled and running times are read a moment apart, and those of different descriptors even more
 * so. A gap of one part in this many is therefore not missed time.
 */
enum {
	SLACK_OF_ONE_READ = 1000,
	SLACK_OF_SEVERAL_READS = 20
};

struct reading {
	uint64_t value, enabled, running;
};

struct tally_cell {
	bool seen;
	struct reading now, taken;
	struct tally tally;
};

void tally_add(struct tally *tally, struct amount amount)
{
	double value = amount.value;

	if (amount.blind > 0 && amount.blind < amount.enabled)
		value *= amount.enabled / (amount.enabled - amount.blind);
	double step = value - tally->mean;

	tally->mean += step / ++tally->runs;
	tally->squares += step * (value - tally->mean);
	tally->raw += amount.raw;
	tally->enabled += amount.enabled;
	tally->running += amount.running;
}

void tallies_note(struct counter_tallies *tallies, int cpu, const struct counter_value *value)
{
	struct tally_cell *cell = vector_slot(&tallies->cells, (size_t)cpu + 1);

	cell->seen = tallies->is_read = true;
	cell->now = (struct reading){value->total, value->time_enabled, value->time_running};
}

static struct reading news_at(const struct counter_tallies *tallies, size_t slot)
{
	if (slot >= tallies->cells.count)
		return (struct reading){0};
	const struct tally_cell *cell = &tallies->cells.items[slot];

	return (struct reading){cell->now.value - cell->taken.value,
				cell->now.enabled - cell->taken.enabled,
				cell->now.running - cell->taken.running};
}

static bool is_in_cluster(const struct counter_tallies *tallies, size_t slot,
			  const struct counted_places *places, size_t cluster)
{
	size_t first = 0;

	while (first < places->clusters.count &&
	       !cpuset_has(places->clusters.items[first].cpus, (int)slot - 1))
		first++;
	return tallies->cells.items[slot].seen && first == cluster;
}

static double share_counted(uint64_t running, uint64_t enabled, uint64_t slack)
{
	return running + slack >= enabled ? 1 : (double)running / (double)enabled;
}

/* A task may have been on a CPU too briefly for a turn, so a cluster's CPUs are judged together. */
static double share_of_tasks(const struct counter_tallies *tallies,
			     const struct counted_places *places, size_t cluster)
{
	uint64_t running = 0, here = 0, anywhere = 0;

	for (size_t slot = 0; slot < places->presence.cells.count; slot++) {
		uint64_t present = news_at(&places->presence, slot).running;

		anywhere += present;
		if (slot < tallies->cells.count && is_in_cluster(tallies, slot, places, cluster)) {
			running += news_at(tallies, slot).running;
			here += present;
		}
	}
	return share_counted(running, here,
			     here / SLACK_OF_SEVERAL_READS + anywhere / SLACK_OF_ONE_READ);
}

static struct amount scaled(uint64_t count, uint64_t enabled, double share)
{
	return (struct amount){.value = share > 0 ? (double)count / share : (double)count,
			       .raw = (double)count,
			       .enabled = (double)enabled,
			       .running = (double)enabled * share,
			       .blind = share > 0 ? 0 : (double)enabled};
}

static void add_amount(struct amount *sum, struct amount part)
{
	sum->value += part.value;
	sum->raw += part.raw;
	sum->enabled += part.enabled;
	sum->running += part.running;
	sum->blind += part.blind;
}

/* False if it was read on none of the cluster's CPUs. */
static bool tally_cpus(struct counter_tallies *tallies, const struct counted_places *places,
		       size_t cluster, struct amount *sum)
{
	bool of_tasks = tallies_are_by_cpu(&places->presence) && !tallies->is_shared, any = false;
	double of_cluster = of_tasks ? share_of_tasks(tallies, places, cluster) : 1;

	for (size_t slot = 0; slot < tallies->cells.count; slot++) {
		if (!is_in_cluster(tallies, slot, places, cluster))
			continue;
		struct reading own = news_at(tallies, slot);
		uint64_t enabled =
			of_tasks ? news_at(&places->presence, slot).running : own.enabled;
		double share =
			of_tasks ? of_cluster
				 : share_counted(own.running, enabled, enabled / SLACK_OF_ONE_READ);
		struct amount amount =
			scaled(own.value, enabled, tallies->always_counts ? 1 : share);

		tally_add(&tallies->cells.items[slot].tally, amount);
		add_amount(sum, amount);
		any = true;
	}
	return any;
}

void tallies_add_run(struct counter_tallies *tallies, const struct counted_places *places)
{
	struct amount whole = {0};

	for (size_t cluster = 0; cluster <= places->clusters.count; cluster++) {
		struct amount part = {0};

		if (tally_cpus(tallies, places, cluster, &part))
			tally_add(vector_slot(&tallies->by_cluster, cluster), part);
		add_amount(&whole, part);
	}
	if (tallies->is_read)
		tally_add(&tallies->whole, whole);
	tallies_skip_run(tallies);
}

void tallies_skip_run(struct counter_tallies *tallies)
{
	vector_for_each(cell, &tallies->cells)
		cell->taken = cell->now;
}

void tallies_forget_runs(struct counter_tallies *tallies)
{
	tallies->whole = (struct tally){0};
	vector_for_each(tally, &tallies->by_cluster)
		*tally = (struct tally){0};
	vector_for_each(cell, &tallies->cells)
		cell->tally = (struct tally){0};
}

void tallies_restart(struct counter_tallies *tallies)
{
	tallies->is_read = false;
	vector_for_each(cell, &tallies->cells)
		cell->now = cell->taken = (struct reading){0};
}

void tallies_free(struct counter_tallies *tallies)
{
	vector_free(&tallies->by_cluster);
	vector_free(&tallies->cells);
}

bool tallies_are_by_cpu(const struct counter_tallies *tallies)
{
	return tallies->cells.count > 1;
}

const struct tally *tallies_of_cpu(const struct counter_tallies *tallies, int cpu)
{
	size_t slot = (size_t)cpu + 1;

	return slot < tallies->cells.count && tallies->cells.items[slot].seen
		       ? &tallies->cells.items[slot].tally
		       : NULL;
}
