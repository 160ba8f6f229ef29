/* `tracewire spans`: shows how long things took, from a file or live. */
#include "host/views/spans/spans.h"

#include <ctype.h>

#include "host/analyses/spans/rules.h"
#include "host/base/quantity.h"
#include "host/base/strings.h"
#include "host/cli/command.h"
#include "host/cli/compare_run.h"
#include "host/cli/live_run.h"
#include "host/cli/options/tracer_options.h"

#define SYNOPSIS                                                                                   \
	"tracewire spans [OPTION...] [FILE...]\n"                                                  \
	"       tracewire spans -t URL [OPTION...] [-- COMMAND [ARGUMENT...]]"
#define DESCRIPTION                                                                                \
	"Shows how long system calls, block requests, interrupts, work items, timers, functions\n" \
	"and a program's own markers took. With a target's URL, -a, -d or a command it records\n"  \
	"and shows them live; `tracewire spans -a --help` lists the options for that."
#define EXAMPLES                                                                                   \
	"  tracewire spans --kind syscall --by name,comm\n"                                        \
	"  tracewire spans --name frame --list --min 20ms\n"                                       \
	"  tracewire spans --diff trace.twr.old --fail-if 'frame p99 > +10%'\n"                    \
	"  tracewire spans --from sched_waking --to sched_switch --key pid=next_pid perf.data\n"   \
	"  tracewire spans -t ssh://root@board --kind block --hist -I 1000\n"                      \
	"  tracewire spans -t ssh://root@board -e kprobe:vfs_read/span/ -g -- cat /proc/version\n"

enum {
	DEFAULT_WORST = 5,
	MAX_WORST = 10000
};

struct settings {
	struct spans_settings view;
	struct arena arena;
	bool worst_given;
};

static void free_settings(struct settings *settings)
{
	gate_free(&settings->view.gate);
	span_comparison_free(&settings->view.comparison);
	arena_free(&settings->arena);
}

static char *copy_value(struct settings *settings, const char *value)
{
	return trim_text(arena_copy(&settings->arena, value, strlen(value)));
}

static bool apply_kinds(void *setting, const char *value, struct error *error)
{
	struct settings *settings = setting;
	unsigned kind;

	for (char *rest = copy_value(settings, value); rest;) {
		if (!option_choice(trim_text(strsep(&rest, ",")), span_kind_names, &kind, error))
			return false;
		settings->view.analysis.kinds |= 1U << kind;
	}
	return true;
}

static bool add_key(struct spans_settings *view, char *key, struct error *error)
{
	if (!*key)
		return fail_usage(error, "a key is missing, as in name,comm");
	if (group_key_named(key) != KEY_FIELD) {
		for (char *letter = key; *letter; letter++)
			*letter = (char)tolower(*letter);
	}
	for (size_t i = 0; i < view->key_count; i++) {
		if (strcmp(view->keys[i], key) == 0)
			return true;
	}
	if (view->key_count == MAX_GROUP_KEYS)
		return fail_usage(error, "there are more than %d keys", MAX_GROUP_KEYS);
	view->keys[view->key_count++] = key;
	return true;
}

static bool apply_keys(void *setting, const char *value, struct error *error)
{
	struct settings *settings = setting;

	for (char *rest = copy_value(settings, value); rest;) {
		if (!add_key(&settings->view, trim_text(strsep(&rest, ",")), error))
			return false;
	}
	return true;
}

static bool apply_pairing_key(void *setting, const char *value, struct error *error)
{
	struct settings *settings = setting;
	struct custom_rule *custom = &settings->view.analysis.custom;
	char *to = copy_value(settings, value);

	custom->from_key = trim_text(strsep(&to, "="));
	custom->to_key = to ? trim_text(to) : custom->from_key;
	return (*custom->from_key && *custom->to_key) ||
	       fail_usage(error, "'%s' is not FIELD or FIELD=FIELD", value);
}

static bool apply_worst(void *setting, const char *value, struct error *error)
{
	struct settings *settings = setting;
	uint64_t count;

	if (!parse_count(value, &count) || count > MAX_WORST)
		return fail_usage(error, "'%s' is not a number from 0 to %d", value, MAX_WORST);
	settings->view.worst = (unsigned)count;
	settings->worst_given = true;
	return true;
}

#define VIEW(member) offsetof(struct settings, view.member)

static const struct option_row rows[] = {
	{"kind", 0, "KIND[,...]",
	 "only syscall, block, irq, softirq, workqueue, timer, function, marker or custom",
	 apply_kinds, 0},
	{"name", 0, "GLOB", "only spans with such a name", option_text, VIEW(analysis.name)},
	{"min", 0, "TIME", "only spans at least this long", option_duration, VIEW(shortest)},
	{"by", 0, "KEY[,...]", "a row for each name (the default), comm, pid, tid, cpu or field",
	 apply_keys, 0},
	{"hist", 0, NULL, "add a histogram for each row", option_flag, VIEW(histograms)},
	{"list", 0, NULL, "each span, in place of the summary", option_flag, VIEW(list)},
	{"worst", 0, "N", "list the N slowest, with their stacks (5 after a summary as text)",
	 apply_worst, 0},
	{"counters", 0, NULL, "the markers' counters, in place of spans", option_flag,
	 VIEW(counters)},
	{"interval", 'I', "MS", "a summary of each interval", option_milliseconds, VIEW(interval)},
	{"from", 0, "EVENT", "the event that begins a span of your own", option_text,
	 VIEW(analysis.custom.from)},
	{"to", 0, "EVENT", "the event that ends it", option_text, VIEW(analysis.custom.to)},
	{"key", 0, "FIELD[=FIELD]", "what pairs the two (default: the thread)", apply_pairing_key,
	 0},
	{"diff", 0, "OLD", "compare with an earlier recording", option_text, VIEW(old_file)},
	{"fail-if", 0, "RULE", FAIL_IF_HELP, gate_add_rule, VIEW(gate)},
	{"format", 0, "FORMAT", "text or jsonl", option_jsonl, VIEW(jsonl)},
	{0},
};

static bool check_settings(const struct spans_settings *view, struct error *error)
{
	const struct custom_rule *custom = &view->analysis.custom;
	bool wants_custom = custom->from || custom->to || custom->from_key ||
			    view->analysis.kinds & 1U << SPAN_CUSTOM;

	if (wants_custom && !(custom->from && custom->to))
		return fail_usage(error, "a span of your own needs both --from and --to");
	if (view->list && (view->key_count || view->histograms))
		return fail_usage(error,
				  "--by and --hist are for the summary, which --list replaces");
	if (view->list && view->interval && !view->worst)
		return fail_usage(error,
				  "--list with -I needs --worst, for each interval's slowest");
	if (view->counters && (view->list || view->key_count || view->histograms || view->worst ||
			       view->shortest || custom->from))
		return fail_usage(error, "--counters goes only with --name, -I and the selectors");
	if (view->old_file && (view->list || view->histograms || view->counters || view->interval))
		return fail_usage(error,
				  "--diff does not go with --list, --hist, --counters or -I");
	if (view->gate.rules.count && !view->old_file)
		return fail_usage(error,
				  "--fail-if needs --diff, with the recording to compare with");
	return true;
}

static bool finish_settings(struct settings *settings, struct error *error)
{
	struct spans_settings *view = &settings->view;

	if (!check_settings(view, error))
		return false;
	if (view->analysis.custom.from)
		view->analysis.kinds |= 1U << SPAN_CUSTOM;
	if (view->counters)
		view->analysis.kinds = 1U << SPAN_MARKER;
	if (!view->key_count)
		view->keys[view->key_count++] = "name";
	if (!settings->worst_given && !view->jsonl && !view->list && !view->interval &&
	    !view->old_file)
		view->worst = DEFAULT_WORST;
	return true;
}

/* Shows the files or, with `record`, what that records. */
static int show(struct spans_settings *settings, struct view_options *view,
		const struct operands *files, struct record_options *record, struct error *error)
{
	int old_status = settings->old_file ? compare_read_old(view, settings->old_file,
							       spans_read_old, settings, error)
					    : 0;

	if (old_status && old_status != EXIT_STRICT)
		return old_status;
	int status = record ? live_run(record, view, spans_view, settings, NULL, error)
			    : view_run(view, files, spans_view, settings, error);

	return compare_conclude(&settings->gate, "span that has a length in both recordings",
				status ?: old_status, error);
}

static int run_on_files(int argc, char **argv, struct error *error)
{
	AUTO(view_options_free) struct view_options view = {0};
	AUTO(free_settings) struct settings settings = {0};
	struct operands files;
	const struct usage usage = {
		SYNOPSIS, DESCRIPTION, EXAMPLES,
		(const struct option_table[]){{"Options", rows, &settings},
					      {"Input and selectors", view_option_rows, &view},
					      {"Where images are", image_option_rows, &view.images},
					      {0}}};

	if (!options_parse(&usage, argc, argv, &files, error) || !finish_settings(&settings, error))
		return exit_status_of(error);
	return show(&settings.view, &view, &files, NULL, error);
}

/* Without -e, the spans that were asked for say what to record. */
static bool choose_events(struct target_options *target, const struct span_options *wanted,
			  struct arena *arena, struct error *error)
{
	AUTO(buffer_free) struct buffer list = {0};
	struct event_list *events = &target->events;
	const struct custom_rule *custom = &wanted->custom;

	if (events->specs.count || tracer_is_wanted(&target->tracer))
		return true;
	for (enum span_kind kind = 0; kind < SPAN_KIND_COUNT; kind++) {
		if (!wanted->kinds || wanted->kinds & 1U << kind)
			span_rules_add_events(&list, kind);
	}
	if (list.size && !event_list_parse(events, buffer_text(&list), arena, error))
		return false;
	vector_for_each(spec, &events->specs)
		spec->optional = true;
	if (!custom->from)
		return list.size || fail_usage(error, "name the functions, as in -e "
						      "kprobe:vfs_read/span/ or --graph vfs_read");
	return event_list_parse(events, custom->from, arena, error) &&
	       (strcmp(custom->from, custom->to) == 0 ||
		event_list_parse(events, custom->to, arena, error));
}

static int run_live(int argc, char **argv, struct error *error)
{
	AUTO(record_options_free) struct record_options record = {0};
	AUTO(view_options_free) struct view_options view = {0};
	AUTO(free_settings) struct settings settings = {0};
	const struct usage usage = {
		SYNOPSIS, DESCRIPTION, EXAMPLES,
		(const struct option_table[]){{"Options", rows, &settings},
					      {"Output", live_output_option_rows, &view},
					      {"Targets", target_option_rows, &record},
					      {"What to record", event_option_rows, &record},
					      {"Kernel functions", tracer_option_rows, &record},
					      {"Whom, and how long", scope_option_rows, &record},
					      {"Where images are", image_option_rows, &view.images},
					      {0}}};

	if (!record_options_parse(&record, &usage, argc, argv, error) ||
	    !finish_settings(&settings, error))
		return exit_status_of(error);
	vector_for_each(target, &record.capture.targets) {
		if (!choose_events(target, &settings.view.analysis, &record.arena, error))
			return exit_status_of(error);
	}
	record.capture.stdout_is_data = settings.view.jsonl && !view.output;
	return show(&settings.view, &view, NULL, &record, error);
}

static int run(int argc, char **argv, struct error *error)
{
	return (live_run_is_wanted(argc, argv) ? run_live : run_on_files)(argc, argv, error);
}

const struct command command_spans = {"spans", "Show how long calls, requests and markers took",
				      run};
