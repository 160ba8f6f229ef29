/* From the text of -e and the call-graph options to the request that an agent gets. */
#include "common/perf_flags.h"
#include "host/capture/request/plan.h"
#include "host/capture/request/pmu.h"
#include "tests/unit/unit.h"

struct parsed {
	struct arena arena;
	struct event_list list;
	struct error error;
};

static void parsed_free(struct parsed *parsed)
{
	vector_free(&parsed->list.specs);
	arena_free(&parsed->arena);
}

static bool parse(struct parsed *parsed, const char *text)
{
	parsed->list.specs.count = 0;
	return event_list_parse(&parsed->list, text, &parsed->arena, &parsed->error);
}

/* The message of this kind that the request has in the given place; all zero if none. */
static tw_Message requested(const char *events, struct stack_setting global, unsigned kind,
			    unsigned place)
{
	AUTO(parsed_free) struct parsed parsed = {0};
	AUTO(buffer_free) struct buffer plan = {0};
	tw_Message message;
	struct frame frame;
	struct bytes data;

	CU_ASSERT_FATAL(parse(&parsed, events));
	struct target_options target = {.address = "local", .events = parsed.list, .stack = global};
	struct capture_options options = {.planning = true, .targets = {&target, 1, 1}};

	CU_ASSERT_FATAL(plan_write(&plan, NULL, &options, NULL, &parsed.error));
	struct frame_queue frames = {.bytes = plan, .taken = FILE_HEADER_SIZE};

	while (frame_queue_take(&frames, &frame))
		for (struct cursor payload = cursor_over(frame.payload, false);
		     cursor_left(&payload) && message_read(&payload, &message, &data);)
			if (message.which_body == kind && place-- == 0)
				return message;
	return (tw_Message){0};
}

static enum call_graph mode_of(const tw_PerfAttr *attr)
{
	if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		return CALL_GRAPH_NO;
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		return CALL_GRAPH_DWARF;
	return attr->flags & ATTR_EXCLUDE_CALLCHAIN_USER ? CALL_GRAPH_KERNEL : CALL_GRAPH_FP;
}

static void check_pairing(struct stack_setting global, const char *terms, enum call_graph mode,
			  unsigned max_stack)
{
	static const char *const events[] = {"cpu-clock", "sched:sched_switch", "kprobe:vfs_read"};

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		AUTO_FREE char *text = format_text("%s/%s/", events[i], terms);
		tw_PerfAttr attr =
			i ? requested(text, global, tw_Message_add_tracepoint_tag, 0)
					.add_tracepoint.attr
			  : requested(text, global, tw_Message_add_counter_tag, 0).add_counter.attr;
		tw_Message options = requested(text, global, tw_Message_event_options_tag, 0);

		CU_ASSERT_EQUAL(mode_of(&attr), mode);
		CU_ASSERT_EQUAL(options.event_options.max_stack, max_stack);
		CU_ASSERT_EQUAL(attr.sample_max_stack,
				max_stack && mode != CALL_GRAPH_NO ? max_stack + 1 : 0);
	}
}

TEST(every_pairing_of_global_and_own_stack_settings)
{
	enum {
		NO = CALL_GRAPH_NO,
		KERNEL,
		FP,
		DWARF
	};
	static const char *const own_modes[] = {"", "call-graph=no", "call-graph=kernel",
						"call-graph=fp", "call-graph=dwarf"};
	/* By the global mode and then the event's. 0: DWARF with a max-stack, else none. */
	static const unsigned expected[5][5] = {{0, NO, KERNEL, FP, DWARF},
						{NO, NO, KERNEL, FP, DWARF},
						{KERNEL, NO, KERNEL, FP, DWARF},
						{FP, NO, KERNEL, FP, DWARF},
						{DWARF, NO, KERNEL, FP, DWARF}};
	static const struct {
		unsigned global;
		const char *own;
		unsigned expected;
	} limits[] = {{0, "", 0},
		      {9, "", 9},
		      {0, ",max-stack=3", 3},
		      {9, ",max-stack=3", 3},
		      {9, ",max-stack=200", 200}};

	for (unsigned global = 0; global < 5; global++) {
		for (unsigned own = 0; own < 5; own++) {
			for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
				AUTO_FREE char *terms =
					format_text("%s%s", own_modes[own], limits[i].own);
				unsigned by_limit = limits[i].expected ? DWARF : NO;

				check_pairing(
					(struct stack_setting){global, 0, limits[i].global}, terms,
					expected[global][own] ? expected[global][own] : by_limit,
					limits[i].expected);
			}
		}
	}
}

static unsigned dump_size(const char *event, unsigned global)
{
	struct stack_setting setting = {CALL_GRAPH_DWARF, global, 0};

	return requested(event, setting, tw_Message_add_counter_tag, 0)
		.add_counter.attr.sample_stack_user;
}

TEST(a_term_leaves_the_global_dump_size_alone)
{
	CU_ASSERT_EQUAL(dump_size("cpu-clock", 0), DEFAULT_DUMP_SIZE);
	CU_ASSERT_EQUAL(dump_size("cpu-clock/call-graph=dwarf,max-stack=3/", 4096), 4096);
	CU_ASSERT_EQUAL(dump_size("cpu-clock/call-graph=dwarf,1001,max-stack=3/", 4096), 1008);
	CU_ASSERT_EQUAL(dump_size("cpu-clock/stack-size=64K/", 4096), LARGEST_DUMP_SIZE);
}

static tw_AddTracepoint_Route route_of(const char *event)
{
	struct stack_setting global = {.mode = CALL_GRAPH_DWARF};

	return requested(event, global, tw_Message_add_tracepoint_tag, 0).add_tracepoint.route;
}

TEST(scheduler_events_reach_ftrace_even_with_stacks)
{
	CU_ASSERT_EQUAL(route_of("sched_switch"), tw_AddTracepoint_Route_BOTH);
	CU_ASSERT_EQUAL(route_of("s*:*"), tw_AddTracepoint_Route_BOTH);
	CU_ASSERT_EQUAL(route_of("syscalls:sys_enter_*"), tw_AddTracepoint_Route_BOTH);
	CU_ASSERT_EQUAL(route_of("sched/call-graph=no/"), tw_AddTracepoint_Route_FTRACE);
	CU_ASSERT_EQUAL(route_of("marker"), tw_AddTracepoint_Route_FTRACE);
}

TEST(only_the_leader_of_a_sampled_group_samples)
{
	static const char group[] = "{ cpu-clock , page-faults }:Su";
	const struct stack_setting none = {0};
	tw_AddCounter leader = requested(group, none, tw_Message_add_counter_tag, 0).add_counter;
	tw_AddCounter member = requested(group, none, tw_Message_add_counter_tag, 1).add_counter;

	CU_ASSERT(leader.attr.sample_period && leader.attr.sample_type & PERF_SAMPLE_READ);
	CU_ASSERT(leader.attr.read_format & PERF_FORMAT_GROUP && !leader.in_group);
	CU_ASSERT(member.in_group && !member.attr.sample_period);
	CU_ASSERT(member.attr.flags & leader.attr.flags & ATTR_EXCLUDE_KERNEL);
}

TEST(kinds_are_told_apart)
{
	AUTO(parsed_free) struct parsed parsed = {0};

	CU_ASSERT_FATAL(parse(
		&parsed,
		"sched, CYCLES:upp ,r01c2,LLC-load-misses,cpu/event=0x3c,period=9/k,rcu\r\n"));
	const struct event_spec *specs = parsed.list.specs.items;

	CU_ASSERT_EQUAL_FATAL(parsed.list.specs.count, 6);
	CU_ASSERT_EQUAL(specs[0].kind, SPEC_TRACEPOINT);
	CU_ASSERT_EQUAL(specs[1].attr.flags,
			ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV | 2 << ATTR_PRECISE_SHIFT);
	CU_ASSERT(specs[2].attr.type == PERF_TYPE_RAW && specs[2].attr.config == 0x1c2);
	CU_ASSERT(specs[3].attr.type == PERF_TYPE_HW_CACHE && specs[3].attr.config == 0x10002);
	CU_ASSERT(specs[4].kind == SPEC_PMU && specs[4].sampling.period == 9);
	CU_ASSERT_STRING_EQUAL(specs[4].text, "cpu/event=0x3c/k");
	CU_ASSERT_STRING_EQUAL(specs[5].pattern, "rcu");
}

TEST(probes_keep_paths_quotes_and_arguments)
{
	AUTO(parsed_free) struct parsed parsed = {0};

	CU_ASSERT_FATAL(parse(&parsed,
			      "uprobe:/opt/a/b:\"n::f(int, int)\"+4/max-stack=3/,"
			      "kretprobe:vfs_read r=$retval b=+0(%di):b4@2/32/name=done/"));
	const struct event_spec *specs = parsed.list.specs.items;

	CU_ASSERT_STRING_EQUAL(specs[0].object, "/opt/a/b");
	CU_ASSERT_STRING_EQUAL(specs[0].symbol, "n::f(int, int)+4");
	CU_ASSERT_EQUAL(specs[0].stack.max_stack, 3);
	CU_ASSERT(specs[1].on_return && specs[1].kind == SPEC_KPROBE);
	CU_ASSERT_STRING_EQUAL(specs[1].arguments, "r=$retval b=+0(%di):b4@2/32");
	CU_ASSERT_STRING_EQUAL(specs[1].alias, "done");
}

TEST(two_probes_of_one_function_get_two_names)
{
	const struct stack_setting none = {0};

	CU_ASSERT_STRING_EQUAL(
		requested("kprobe:f.part,kprobe:f.part a=%di", none, tw_Message_add_probe_tag, 1)
			.add_probe.name,
		"f_part_2");
}

TEST(mistakes_are_named)
{
	static const char *const cases[][2] = {
		{"", "name is missing"},
		{"sched,,irq", "name is missing"},
		{"sched irq", "commas"},
		{"{cycles,instructions", "closing }"},
		{"cycles/period=9", "closing /"},
		{"cycles/perod=9/", "did you mean 'period'"},
		{"cycles/max-stack=0/", "number of frames"},
		{"cycles/call-graph=lbr/", "not one of"},
		{"cycles:x", "modifiers"},
		{"uprobe:malloc", "a file and a function"},
		{"uprobe:libc:\"f(", "closing \""},
		{"kprobe:f a=%di\np:x y", "one line"},
	};
	AUTO(parsed_free) struct parsed parsed = {0};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CU_ASSERT_FALSE(parse(&parsed, cases[i][0]));
		CU_ASSERT(parsed.error.usage && strstr(parsed.error.text, cases[i][1]));
	}
}

TEST(any_text_parses_or_gives_a_usage_error)
{
	static const char *const parts[] = {"{",       "}",	    "/",      ",",
					    ":",       "=",	    " ",      "\"",
					    "uprobe:", "kprobe:",   "cycles", "sched",
					    "S",       "u",	    "3",      "r1",
					    "name",    "max-stack", "\n",     "call-graph=dwarf"};
	AUTO(parsed_free) struct parsed parsed = {0};
	unsigned seed = 1;

	for (unsigned round = 0; round < 20000; round++) {
		AUTO(buffer_free) struct buffer text = {0};

		for (int count = rand_r(&seed) % 10; count >= 0; count--)
			buffer_add_text(&text, parts[(size_t)rand_r(&seed) % ARRAY_SIZE(parts)]);
		CU_ASSERT(parse(&parsed, buffer_text(&text)) ? parsed.list.specs.count > 0
							     : parsed.error.usage);
	}
}

TEST(a_pmu_value_is_spread_over_its_bits)
{
	tw_PerfAttr attr = {0};
	struct error error;

	CU_ASSERT(pmu_place_value(&attr, "config:0-7,32-35", 0xabc, &error));
	CU_ASSERT(pmu_place_value(&attr, "config1:63", 1, &error));
	CU_ASSERT_EQUAL(attr.config, UINT64_C(0xa000000bc));
	CU_ASSERT_EQUAL(attr.config1, UINT64_C(1) << 63);
	CU_ASSERT_FALSE(pmu_place_value(&attr, "config:0-7", 0x100, &error));
	CU_ASSERT_FALSE(pmu_place_value(&attr, "config:60-64", 1, &error));
}
