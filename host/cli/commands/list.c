/* `tracewire list`: lists a target's counters and tracepoints, and what can be probed. */
#include "host/base/strings.h"
#include "host/base/text.h"
#include "host/capture/query.h"
#include "host/capture/request/event_catalog.h"
#include "host/capture/request/pmu.h"
#include "host/cli/command.h"
#include "host/cli/each_target.h"
#include "host/cli/list_probes.h"
#include "host/cli/options/view_options.h"
#include "host/decode/format.h"
#include "host/layouts/counter_names.h"
#include "host/views/table.h"

/* A name and its kind; a field's name and its type. */
static const struct column event_columns[] = {{.width = 48, .left = true, .gap = 1},
					      {.left = true}};
static const struct column field_columns[] = {{.width = 24, .left = true, .gap = 1},
					      {.left = true}};

struct settings {
	char **patterns; /* NULL for all */
	bool fields;
	struct image_options images;
};

struct listing {
	const struct settings *settings;
	struct session *session;
	struct output *output;
	size_t count;
};

static const struct option_row rows[] = {
	{"fields", 0, NULL,
	 "show each tracepoint's fields, and the values that each probe can record", option_flag,
	 offsetof(struct settings, fields)},
	{0},
};

static bool is_listed(const struct settings *settings, const char *name)
{
	for (char **pattern = settings->patterns; pattern && *pattern; pattern++)
		if (strcasestr(name, *pattern) || catalog_matches(*pattern, name))
			return true;
	return !settings->patterns;
}

static void add_line(struct listing *listing, const char *name, const char *kind)
{
	struct table table = TABLE(&listing->output->buffer, event_columns, 0);

	table_text(&table, name);
	table_text(&table, kind);
	table_end_row(&table);
	listing->count++;
}

static void add_probe(void *listing, const char *name, const char *kind)
{
	add_line(listing, name, kind);
}

static void add_value(void *context, const char *name, const char *type)
{
	struct listing *listing = context;
	struct table table = TABLE(&listing->output->buffer, field_columns, 4);

	table_text(&table, name);
	table_text(&table, type);
	table_end_row(&table);
}

static void list_counters(struct listing *listing)
{
	AUTO(buffer_free) struct buffer names = {0}, pmu_names = {0};

	counter_names(&names);
	names_for_each(name, &names) {
		tw_PerfAttr attr = {0};
		struct error error;

		counter_lookup(name, &attr);
		/* A counter that opens is listed, even if it counted nothing in the trial. */
		if (is_listed(listing->settings, name) &&
		    (session_counter_ticks(listing->session, &attr, &error) || !error.code))
			add_line(listing, name, "counter");
	}
	pmu_event_names(listing->session, &pmu_names);
	names_for_each(name, &pmu_names)
		if (is_listed(listing->settings, name))
			add_line(listing, name, "counter");
}

static void add_fields(struct listing *listing, const char *name)
{
	const tw_Target *target = &listing->session->target;
	int system_length = (int)strcspn(name, ":");
	AUTO_FREE char *path = format_text("events/%.*s/%s/format", system_length, name,
					   name + system_length + !!name[system_length]);
	AUTO(buffer_free) struct buffer text = {0};
	struct error unused;
	size_t count = 0;

	if (!session_read(listing->session, tw_Query_Root_ROOT_TRACEFS, path, &text, &unused))
		return;
	struct formats *formats =
		formats_new(target->big_endian, target->long_size == 4 ? 4 : 8, target->machine);
	struct format *format = formats_add(formats, "", buffer_bytes(&text));
	const struct field *fields = format ? format_fields(format, &count) : NULL;

	for (size_t i = 0; i < count; i++)
		add_value(listing, fields[i].name, fields[i].type);
	formats_free(formats);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void list_tracepoints(struct listing *listing)
{
	AUTO(buffer_free) struct buffer names = {0};
	VECTOR(const char *) sorted = {0};
	struct error error;

	if (!catalog_tracepoints(listing->session, &names, &error)) {
		warn_user(
			"%s: no tracepoints are listed: %s; `tracewire doctor` says what is needed",
			listing->session->name, error.text);
		return;
	}
	if (is_listed(listing->settings, "marker")) {
		add_line(listing, "marker", "what programs write to trace_marker");
		if (listing->settings->fields)
			add_fields(listing, "ftrace:print");
	}
	names_for_each(name, &names) {
		if (strcmp(name, "printk:console") == 0 && is_listed(listing->settings, "kmsg"))
			add_line(listing, "kmsg", "the kernel log");
		if (is_listed(listing->settings, name))
			vector_push(&sorted, name);
	}
	vector_sort(&sorted, compare_names);
	vector_for_each(name, &sorted) {
		add_line(listing, *name, "tracepoint");
		if (listing->settings->fields)
			add_fields(listing, *name);
	}
	vector_free(&sorted);
}

static bool list_events(struct session *session, void *pointer, struct output *output,
			struct error *error)
{
	const struct settings *settings = pointer;
	struct listing listing = {.settings = settings, .session = session, .output = output};

	const char *plain = settings->patterns ? NULL : "";

	for (char **pattern = settings->patterns; pattern && *pattern; pattern++)
		if (!plain && !probe_prefix_of(*pattern))
			plain = *pattern;
	if (plain) {
		list_counters(&listing);
		list_tracepoints(&listing);
	}
	if (plain && settings->patterns && !listing.count)
		return catalog_fail_unknown(session, plain, error);

	struct probe_printer printer = {add_probe, settings->fields ? add_value : NULL, &listing};

	for (char **pattern = settings->patterns; pattern && *pattern; pattern++)
		if (probe_prefix_of(*pattern) &&
		    !list_probes(session, &settings->images, *pattern, &printer, error))
			return fail_within(error, "%s", *pattern);
	return true;
}

static void free_settings(struct settings *settings)
{
	image_options_free(&settings->images);
}

static int run(int argc, char **argv, struct error *error)
{
	AUTO(record_options_free) struct record_options record = {0};
	AUTO(free_settings) struct settings settings = {0};
	const struct usage usage = {
		.synopsis = "tracewire list [OPTION...] [PATTERN...]",
		.description =
			"Lists the target's counters and tracepoints: all, or those that contain a\n"
			"pattern or match it as a glob. A pattern that starts with kprobe:, uprobe: or usdt:\n"
			"lists what can be probed.",
		.examples = "  tracewire list -t ssh://root@board\n"
			    "  tracewire list 'syscalls:sys_enter_*'\n"
			    "  tracewire list --fields sched_switch\n"
			    "  tracewire list --fields 'uprobe:/opt/app:handle_*'\n"
			    "  tracewire list usdt:/opt/app\n",
		.tables = (const struct option_table[]){{"Options", rows, &settings},
							{"Targets", target_option_rows, &record},
							{"Where images are", image_option_rows,
							 &settings.images},
							{0}},
	};

	if (!record_options_parse(&record, &usage, argc, argv, error))
		return exit_status_of(error);
	settings.patterns = TAKE(record.capture.command);
	return each_target_show(&record.capture, list_events, &settings, error);
}

const struct command command_list = {"list", "List a target's events", run};
