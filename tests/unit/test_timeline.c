#include "host/model/selector.h"
#include "host/model/sorted_queue.h"
#include "host/model/spaces.h"
#include "host/model/time_range.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

static const tw_PerfAttr built = {.sample_type = BUILT_SAMPLE_FIELDS};

static void begin_sample(struct script *script, uint64_t id, int cpu, uint64_t time, int tid)
{
	perf_begin_sample(&script->builder, &built, false,
			  &(struct perf_origin){id, time, tid, tid, cpu, true}, 0x1000, 1);
}

/* Rounds of data from every CPU, each followed by a mark that some of the data lies beyond. */
static uint64_t write_rounds(struct script *script, unsigned seed)
{
	uint64_t times[2][5] = {0}, count = 0;

	for (uint64_t mark = 1000; mark <= 20000; mark += 1000) {
		for (script->target = 0; script->target < 2; script->target++) {
			for (int cpu = 0; cpu < 5; cpu++) {
				uint64_t *time = &times[script->target][cpu];

				for (; *time <= mark; count++) {
					*time += 1 + (uint64_t)rand_r(&seed) % 700;
					if (rand_r(&seed) % 2) {
						script_hit(script, cpu, *time, 5, 0);
						continue;
					}
					begin_sample(script, 1, cpu, *time, 5);
					perf_end(&script->builder);
					script_perf(script, cpu);
				}
			}
			script_mark(script, mark);
		}
	}
	return count;
}

TEST(records_of_all_targets_cpus_and_kinds_come_in_order)
{
	for (unsigned seed = 0; seed < 10; seed++) {
		struct script *script = script_new(seed % 2, "0-4");

		script_perf_event(script, (tw_PerfEvent){.name = "cycles"});
		script_add_target(script, 1, "0-4");
		script_perf_event(script, (tw_PerfEvent){.name = "cycles"});
		script_message(script, MESSAGE(clock_sample, 0, 3000, 0, 0), (struct bytes){0});
		script_message(script, MESSAGE(clock_sample, 30000, 33300, 0, 0),
			       (struct bytes){0});
		uint64_t left = write_rounds(script, seed), last = 0;
		struct timeline *timeline = script_open(script, NULL);

		CU_ASSERT(script->given < script->pieces.count / 4);
		for (const struct record *record; (record = script_next(timeline)); left--) {
			CU_ASSERT(record->time >= last);
			last = record->time;
		}
		CU_ASSERT_EQUAL(left, 0);
		CU_ASSERT(last > 23200);
		timeline_close(timeline);
	}
}

TEST(the_cpu_table_covers_every_possible_cpu)
{
	struct script *script = script_new(false, "0-127");

	script_hit(script, 100, 10, 5, 0);
	script_hit(script, 60000, 20, 5, 0);
	struct timeline *timeline = script_open(script, NULL);
	int damaged = 0;
	size_t count;

	for (const struct record *record; (record = script_next(timeline));)
		damaged +=
			record->type == RECORD_LOST && record->loss_cause == tw_Loss_Cause_DAMAGED;
	const struct target *target = timeline_targets(timeline, &count)[0];

	CU_ASSERT_EQUAL(damaged, 1);
	CU_ASSERT_EQUAL(target->cpu_count, 128);
	CU_ASSERT_EQUAL(target_cpu(target, 100)->events, 1);
	CU_ASSERT_EQUAL(target_cpu(target, 127)->events, 0);
	CU_ASSERT_PTR_NULL(target_cpu(target, 128));
	CU_ASSERT_PTR_NULL(target_cpu(target, -1));
	timeline_close(timeline);
}

static void add_stack_sample(struct script *script, uint64_t time, uint32_t number,
			     uint64_t address)
{
	begin_sample(script, 1, 0, time, 5);
	perf_add_u64(&script->builder, 1);
	perf_add_u64(&script->builder, address);
	perf_add_raw(&script->builder, script_hit_payload(script, 5, number));
	perf_end(&script->builder);
	script_perf(script, 0);
}

/* The sample comes `gap` after its event. Every fifth is lost, and a mark parts each pair. */
static void check_join(int gap)
{
	struct script *script = script_new(gap > 0, "0");

	script_perf_event(script, (tw_PerfEvent){.adds_stack = true,
						 .attr = {.type = PERF_TYPE_TRACEPOINT,
							  .config = SCRIPT_HIT_ID,
							  .sample_type = PERF_SAMPLE_CALLCHAIN |
									 PERF_SAMPLE_RAW}});
	for (uint32_t i = 1; i <= 40; i++) {
		uint64_t time = SECOND + i * 100 * MICROSECOND;
		uint32_t number = i < 20 ? i : 0; /* the later events are all alike */

		script_hit(script, 0, time, 5, number);
		if (gap > 0)
			script_mark(script, time);
		if (i % 5 || i >= 20)
			add_stack_sample(script, time + (uint64_t)(int64_t)gap, number, i);
	}
	struct timeline *timeline = script_open(script, NULL);

	for (uint32_t i = 1; i <= 40; i++) {
		const struct record *record = script_next(timeline);

		CU_ASSERT_PTR_NOT_NULL_FATAL(record);
		CU_ASSERT_EQUAL(record->stack ? load_u64(record->stack->callchain.data, gap > 0)
					      : 0,
				i % 5 || i >= 20 ? i : 0);
	}
	CU_ASSERT_PTR_NULL(script_next(timeline));
	timeline_close(timeline);
}

TEST(a_stack_sample_joins_its_own_event_on_either_side)
{
	check_join(2000);
	check_join(-2000);
	check_join(60000);
	check_join(-60000);
}

static void add_group(struct script *script, uint64_t flags)
{
	tw_PerfAttr attr = {.sample_type = PERF_SAMPLE_READ,
			    .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
					   PERF_FORMAT_TOTAL_TIME_RUNNING,
			    .flags = flags};

	script_perf_event(script, (tw_PerfEvent){.name = "cpu-clock", .attr = attr});
	script_perf_event(script, (tw_PerfEvent){.index = 1, .name = "page-faults", .attr = attr});
	/* The leader's descriptor on a second CPU. */
	script_message(script, MESSAGE(perf_ids, 0), (struct bytes){(const uint8_t[8]){9}, 8});
}

static void add_values(struct script *script, uint64_t faults)
{
	perf_add_read_header(&script->builder, 2, 100, 50);
	perf_add_u64(&script->builder, 1);
	perf_add_u64(&script->builder, faults);
}

static void check_totals(uint64_t flags, const uint64_t expected[4])
{
	static const struct {
		int cpu, tid;
		uint64_t faults;
	} samples[] = {{0, 5, 10}, {1, 5, 3}, {0, 6, 14}, {0, 5, 20}};
	struct script *script = script_new(true, "0-1");

	add_group(script, flags);
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		begin_sample(script, samples[i].cpu ? 9 : 1, samples[i].cpu, i + 1, samples[i].tid);
		add_values(script, samples[i].faults);
		perf_end(&script->builder);
		script_perf(script, samples[i].cpu);
	}
	struct timeline *timeline = script_open(script, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		const struct record *record = script_next(timeline);

		CU_ASSERT_FATAL(record && record->counter_count == 2);
		CU_ASSERT_STRING_EQUAL(record->counters[1].event->name, "page-faults");
		CU_ASSERT_EQUAL(record->counters[1].total, expected[i]);
	}
	timeline_close(timeline);
}

TEST(a_thread_has_one_total_over_all_cpus)
{
	check_totals(ATTR_INHERIT, (const uint64_t[]){10, 13, 14, 23});
	check_totals(0, (const uint64_t[]){10, 13, 4, 19});
}

static void add_read(struct script *script, uint64_t time, int tid, uint64_t faults)
{
	add_values(script, faults);
	script_message(script, MESSAGE(counter_read, 0, time, -1, tid),
		       buffer_bytes(&script->records));
	script->records.size = 0;
}

TEST(the_reads_of_a_round_add_up_and_an_ended_thread_still_counts)
{
	struct script *script = script_new(false, "0");

	add_group(script, 0);
	add_read(script, 100, 5, 10);
	add_read(script, 100, 6, 20);
	add_read(script, 200, 5, 15);
	struct timeline *timeline = script_open(script, NULL);
	const struct record *record = script_next(timeline);

	CU_ASSERT_FATAL(record && record->type == RECORD_COUNTERS);
	CU_ASSERT(record->counters[1].total == 30 && record->counters[1].time_running == 100);
	record = script_next(timeline);
	CU_ASSERT(record && record->counters[1].total == 35 && record->counters[1].delta == 5);
	CU_ASSERT_PTR_NULL(script_next(timeline));
	timeline_close(timeline);
}

TEST(later_mappings_replace_exactly_what_they_cover)
{
	struct timeline *timeline = script_open(script_new(false, "0"), NULL);
	size_t count;
	struct target *target = timeline_targets(timeline, &count)[0];
	uint64_t offsets[80] = {0};
	unsigned seed = 1;

	for (uint64_t round = 1; round < 500; round++) {
		uint64_t start = (uint64_t)rand_r(&seed) % 64,
			 end = start + (uint64_t)rand_r(&seed) % 16;

		spaces_map(target, 1, (struct mapping){start, end, round * 100, NULL});
		for (uint64_t address = start; address < end; address++)
			offsets[address] = round * 100 + address - start;
		for (uint64_t address = 0; address < ARRAY_SIZE(offsets); address++) {
			const struct mapping *found =
				address_space_find(spaces_get(target, 1), address);

			CU_ASSERT_EQUAL(found ? found->offset + address - found->start : 0,
					offsets[address]);
		}
	}
	spaces_reset(target, 2, 1, 0);
	spaces_reset(target, 1, -1, 0);
	CU_ASSERT(spaces_get(target, 2)->mappings.count > 0 &&
		  spaces_get(target, 1)->mappings.count == 0);
	timeline_close(timeline);
}

TEST(a_retained_address_space_stays_as_it_was_and_is_copied_once)
{
	struct timeline *timeline = script_open(script_new(false, "0"), NULL);
	size_t count;
	struct target *target = timeline_targets(timeline, &count)[0];

	spaces_map(target, 1, (struct mapping){.start = 10, .end = 20});
	const struct address_space *kept = address_space_retain(spaces_get(target, 1));
	uint64_t generation = kept->generation;

	spaces_map(target, 1, (struct mapping){.start = 15, .end = 30});
	const struct address_space *later = spaces_get(target, 1);

	spaces_map(target, 1, (struct mapping){.start = 40, .end = 50});
	CU_ASSERT_PTR_EQUAL(spaces_get(target, 1), later);
	CU_ASSERT_EQUAL(later->mappings.count, 3);
	CU_ASSERT_NOT_EQUAL(later->generation, generation);
	timeline_close(timeline);
	CU_ASSERT_EQUAL(kept->generation, generation);
	CU_ASSERT(kept->mappings.count == 1 && kept->mappings.items[0].end == 20);
	address_space_release(kept);
}

TEST(the_queue_sorts_and_keeps_ties_in_order)
{
	struct sorted_queue queue = {0};
	unsigned seed = 1, pushed = 0;

	for (uint64_t round = 0; round < 200; round++) {
		for (int i = rand_r(&seed) % 40; i > 0; i--)
			vector_push(
				&queue.entries,
				(struct queue_entry){.time = round + (uint64_t)rand_r(&seed) % 9,
						     .kind = pushed++});
		sorted_queue_settle(&queue);
		for (size_t i = queue.first + 1; i < queue.entries.count; i++) {
			const struct queue_entry *entry = &queue.entries.items[i],
						 *before = entry - 1;

			CU_ASSERT(before->time < entry->time ||
				  (before->time == entry->time && before->kind < entry->kind));
		}
		while (queue.first < queue.entries.count &&
		       queue.entries.items[queue.first].time < round)
			queue.first++;
	}
	sorted_queue_free(&queue);
}

static bool range_is(const char *text, uint64_t expected_from, uint64_t expected_to)
{
	const uint64_t before_midnight = (86400 - 10) * SECOND;
	AUTO(clock_free) struct target_clock clock = {0};
	struct error error;
	uint64_t from, to;

	clock_add_wall_reading(&clock, (tw_WallClock){100 * SECOND, before_midnight});
	return time_range_read(text, 100 * SECOND, &clock, &from, &to, &error) &&
	       from == expected_from && to == expected_to;
}

TEST(time_ranges_take_every_form)
{
	struct target_clock no_wall = {0};
	struct error error;
	uint64_t from, to;

	setenv("TZ", "UTC", 1);
	tzset();
	CU_ASSERT(range_is("101.000001,101.000001", 101 * SECOND + 500, 101 * SECOND + 1499));
	CU_ASSERT(range_is("1.000000001,", SECOND + 1, UINT64_MAX));
	CU_ASSERT(range_is(" +1 , +1500ms\r\n", 101 * SECOND, 101500 * MILLISECOND));
	CU_ASSERT(range_is("23:59:55,00:01", 105 * SECOND, 170 * SECOND));
	CU_ASSERT(range_is(",1970-01-02 00:00:01", 0, 111 * SECOND));
	CU_ASSERT_FALSE(time_range_read("5", 0, &no_wall, &from, &to, &error));
	CU_ASSERT_FALSE(time_range_read("5,4", 0, &no_wall, &from, &to, &error));
	CU_ASSERT_FALSE(time_range_read("soon,", 0, &no_wall, &from, &to, &error));
	CU_ASSERT_FALSE(time_range_read("12:00,", 0, &no_wall, &from, &to, &error));
	CU_ASSERT_PTR_NOT_NULL(strstr(error.text, "time of day"));
}

TEST(early_and_late_selectors_agree)
{
	struct selected_events events = {"hit", "number > 3 && number < 30"};
	const struct selection selection = {.events = &events, .event_count = 1, .pids = "5"};
	uint64_t sums[2] = {0};

	for (int late = 0; late < 2; late++) {
		struct script *script = script_new(false, "0-2");

		for (uint32_t i = 0; i < 50; i++)
			script_hit(script, (int)i % 3, 10 + i, 5 + (int)i % 2, i);
		struct timeline *timeline = script_open(script, &selection);

		if (late)
			timeline_read_everything(timeline);
		for (const struct record *record; (record = script_next(timeline));) {
			if (!late || timeline_selects(timeline, &selection, record))
				sums[late] += script_hit_number(record);
		}
		timeline_close(timeline);
	}
	CU_ASSERT(sums[0] == 208 && sums[1] == 208);
}
