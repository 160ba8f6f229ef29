#include "host/cli/options/record_options.h"

#include <ctype.h>
#include <limits.h>

#include "common/cpuset.h"
#include "host/base/quantity.h"
#include "host/base/strings.h"
#include "host/cli/options/latency_trigger.h"
#include "host/layouts/syscalls/choice.h"

#define TARGET(field) offsetof(struct record_options, current.field)
#define GLOBAL(field) offsetof(struct record_options, capture.field)

enum {
	MAX_TARGETS = 4096
};

#define TIME_BEFORE_CRASH (10 * SECOND)
#define LARGEST_BUFFER (UINT64_C(1) << 40)

#define COPY_VECTOR(vector)                                                                        \
	((vector)->capacity = (vector)->count,                                                     \
	 (vector)->items = (vector)->count ? duplicate((vector)->items,                            \
						       (vector)->count * sizeof(*(vector)->items)) \
					   : NULL)

static struct target_options copy_of(struct target_options options)
{
	COPY_VECTOR(&options.events.specs);
	COPY_VECTOR(&options.triggers.specs);
	COPY_VECTOR(&options.pids);
	return options;
}

static void free_target(struct target_options *options)
{
	vector_free(&options->events.specs);
	vector_free(&options->triggers.specs);
	vector_free(&options->pids);
}

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) ||
	       (text[length] && strchr("-_.", text[length])))
		length++;
	return text[length] == '=' ? length : 0;
}

static bool apply_target(void *setting, const char *value, struct error *error)
{
	struct record_options *options = setting;
	struct target_options *current = &options->current;
	const char *text = trim_text(arena_copy(&options->arena, value, strlen(value)));
	size_t length = name_length(text);

	if (options->named_target)
		vector_push(&options->capture.targets, *current);
	else
		options->shared = *current;
	options->named_target = true;
	*current = copy_of(options->shared);
	current->address = length ? text + length + 1 : text;
	current->name = length ? arena_copy(&options->arena, text, length) : NULL;
	if (options->capture.targets.count == MAX_TARGETS)
		return fail_usage(error, "a recording holds at most %d targets", MAX_TARGETS);
	vector_for_each(other, &options->capture.targets)
		if (length && other->name && strcmp(other->name, current->name) == 0)
			return fail_usage(error, "two targets are named %s", other->name);
	return true;
}

static bool apply_reconnect(void *setting, const char *value, struct error *error)
{
	struct target_options *target = setting;
	uint64_t duration;

	if (!option_duration(&duration, value, error))
		return false;
	target->no_reconnect = !duration;
	target->reconnect_seconds =
		(unsigned)MIN(duration / SECOND + !!(duration % SECOND), INT_MAX);
	return true;
}

const struct option_row target_option_rows[] = {
	{"target", 't', "TARGET",
	 "local (the default), ssh://[USER@]HOST[:PORT], tcp://HOST[:PORT], vsock://CID[:PORT], vsock+unix://PATH[:PORT], listen://[ADDR]:PORT or exec:COMMAND. NAME= in front names it. Options after it apply to it, and those before the first to all",
	 apply_target, 0},
	{"key-file", 0, "FILE", "the agent's key (default: $TRACEWIRE_KEY, then the user's key)",
	 option_input_file, TARGET(key_file)},
	{"reconnect", 0, "SECONDS",
	 "how long a socket may stay down (default 60; 0 for not at all)", apply_reconnect,
	 offsetof(struct record_options, current)},
	{"agent", 0, "FILE", "the agent to run, for local and ssh://", option_input_file,
	 TARGET(agent)},
	{"sudo", 0, NULL, "ssh://: ask for sudo's password if it needs one", option_flag,
	 TARGET(ask_sudo)},
	{"no-sudo", 0, NULL, "ssh://: stay the login's user even if sudo needs no password",
	 option_flag, TARGET(no_sudo)},
	{"as-root", 0, NULL, "ssh://: with sudo, run the command as root, not as the login",
	 option_flag, TARGET(as_root)},
	{"guest-of", 0, "NAME[:PID]", "this target is a KVM guest of that one, run by that process",
	 option_text, TARGET(guest_of)},
	{0},
};

static bool apply_events(void *setting, const char *value, struct error *error)
{
	struct record_options *options = setting;

	return event_list_parse(&options->current.events, value, &options->arena, error);
}

static bool apply_filter(void *setting, const char *value, struct error *error)
{
	struct record_options *options = setting;

	return event_list_filter(&options->current.events, value, &options->arena, error);
}

static bool apply_syscalls(void *setting, const char *value, struct error *error)
{
	struct record_options *options = setting;
	AUTO(buffer_free) struct buffer choice = {0};

	if (value) {
		buffer_add_text(&choice, options->current.syscalls ?: "");
		if (!syscall_choice_add(&choice, value, error))
			return false;
	}
	options->current.syscalls = arena_copy(&options->arena, buffer_text(&choice), choice.size);
	return true;
}

static bool apply_frequency(void *setting, const char *value, struct error *error)
{
	*(struct sampling *)setting = (struct sampling){0};
	return rate_parse(&((struct sampling *)setting)->frequency, value, error);
}

static bool apply_period(void *setting, const char *value, struct error *error)
{
	*(struct sampling *)setting = (struct sampling){0};
	return rate_parse(&((struct sampling *)setting)->period, value, error);
}

static bool apply_call_graph(void *setting, const char *value, struct error *error)
{
	return call_graph_parse(setting, value ? value : "dwarf", error);
}

static bool apply_max_stack(void *setting, const char *value, struct error *error)
{
	return max_stack_parse(setting, value, error);
}

static bool apply_buffer_size(void *setting, const char *value, struct error *error)
{
	const uint64_t *size = setting;

	if (!option_size(setting, value, error))
		return false;
	return (*size >= KIB && *size <= LARGEST_BUFFER) ||
	       fail_usage(error, "'%s' is not from 1K to 1024G; a bare number is bytes", value);
}

const struct option_row event_option_rows[] = {
	{"event", 'e', "EVENT[,...]",
	 "a tracepoint, counter, {group}, kprobe:FUNCTION, uprobe:FILE:FUNCTION, marker or kmsg, with any /terms/",
	 apply_events, 0},
	{"filter", 0, "EXPR", "record only the hits of the -e before it that match", apply_filter,
	 0},
	{"syscalls", 0, "[=NAME,...]",
	 "system calls with their strings and descriptors, for `syscalls`: all, or those that these globs match",
	 apply_syscalls, 0},
	{"freq", 'F', "HZ", "samples a second (default 999)", apply_frequency, TARGET(sampling)},
	{"count", 'c', "PERIOD", "take a sample every PERIOD counts instead", apply_period,
	 TARGET(sampling)},
	{"call-graph", 0, "MODE", "take stacks: dwarf[,BYTES], fp, kernel or no", apply_call_graph,
	 TARGET(stack)},
	{NULL, 'g', NULL, "--call-graph dwarf", apply_call_graph, TARGET(stack)},
	{"max-stack", 0, "N", "at most N frames in a stack; turns stacks on", apply_max_stack,
	 TARGET(stack)},
	{"keep-stack-data", 0, NULL,
	 "send stack dumps and registers whole, with the programs' data and secrets", option_flag,
	 TARGET(keep_stack_data)},
	{"buffer-size", 0, "SIZE", "of each CPU's kernel buffer (default: by the target's memory)",
	 apply_buffer_size, TARGET(buffer_size)},
	{"backlog", 0, "SIZE", "what the agent holds while the link is slow or down",
	 apply_buffer_size, TARGET(backlog_size)},
	{"trace-agent", 0, NULL, "record the agent's own activity too", option_flag,
	 TARGET(trace_agent)},
	{0},
};

const struct option_row counter_option_rows[] = {
	{"event", 'e', "EVENT[,...]", "a counter, a {group} or a tracepoint", apply_events, 0},
	{0},
};

static bool apply_pids(void *setting, const char *value, struct error *error)
{
	struct target_options *target = setting;
	AUTO_FREE char *copy = duplicate_text(value);
	size_t before = target->pids.count;

	for (char *rest = copy; rest;) {
		const char *word = strsep(&rest, ", \t\r\n");
		uint64_t pid;

		if (!*word)
			continue;
		if (!parse_count(word, &pid) || !pid || pid > INT_MAX)
			return fail_usage(error, "'%s' is not a process id", word);
		vector_push(&target->pids, (uint32_t)pid);
	}
	return target->pids.count > before || fail_usage(error, "no process id is given");
}

static bool apply_cpus(void *setting, const char *value, struct error *error)
{
	struct cpuset cpus;

	if (!cpuset_parse(&cpus, value) || !cpuset_count(&cpus))
		return fail_usage(error, "'%s' is not a list of CPUs, such as 0-3,8", value);
	return option_text(setting, value, error);
}

bool option_span(void *setting, const char *value, struct error *error)
{
	return option_duration(setting, value, error) &&
	       (*(uint64_t *)setting || fail_usage(error, "the time must be above 0"));
}

const struct option_row scope_option_rows[] = {
	{"pid", 'p', "PID[,...]", "these running processes, with their threads and children",
	 apply_pids, offsetof(struct record_options, current)},
	{"all", 'a', NULL, "everything (the default without -p or a command)", option_flag,
	 TARGET(system_wide)},
	{"cpu", 'C', "LIST", "only these CPUs", apply_cpus, TARGET(cpus)},
	{"duration", 'd', "SECONDS", "stop after this long", option_span, GLOBAL(duration)},
	{0},
};

/* The unit decides. A lower-case m is minutes, and an upper-case one megabytes. */
static bool parse_time_or_size(const char *value, uint64_t *time, uint64_t *size,
			       struct error *error)
{
	const char *unit = value + strspn(value, "0123456789. \t");
	bool is_size = strcmp(unit, "M") == 0 || !parse_duration(value, time);

	*time = is_size ? 0 : *time;
	*size = 0;
	if (*unit && (is_size ? parse_size(value, size) && *size : *time))
		return true;
	return fail_usage(
		error, "'%s' is neither a time, such as 30s or 5m, nor a size, such as 64M", value);
}

static bool apply_last(void *setting, const char *value, struct error *error)
{
	struct target_options *target = setting;

	return parse_time_or_size(value, &target->keep_time, &target->keep_size, error);
}

static bool apply_rotate(void *setting, const char *value, struct error *error)
{
	struct capture_options *capture = setting;

	return parse_time_or_size(value, &capture->rotate_time, &capture->rotate_size, error);
}

static bool apply_trigger(void *setting, const char *value, struct error *error)
{
	struct record_options *options = setting;
	struct event_list *triggers = &options->current.triggers;
	const char *condition = strcasestr(value, " if ");
	AUTO_FREE char *events =
		duplicate(value, condition ? (size_t)(condition - value) : strlen(value));

	if (is_latency_trigger(events))
		return latency_trigger_add(triggers, events,
					   condition ? condition + strlen(" if ") : NULL,
					   &options->arena, error);
	if (!event_list_parse(triggers, events, &options->arena, error))
		return false;
	vector_for_each(spec, &triggers->specs)
		if (spec->grouped || spec->kind == SPEC_COUNTER || spec->kind == SPEC_PMU)
			return fail_usage(error, "%s is not a tracepoint, a probe or marker",
					  spec->text);
	if (vector_last(&triggers->specs).crashes && !request_keeps_data(&options->current))
		options->current.keep_time = TIME_BEFORE_CRASH;
	return !condition ||
	       event_list_filter(triggers, condition + strlen(" if "), &options->arena, error);
}

const struct option_row flight_option_rows[] = {
	{"last", 0, "TIME|SIZE",
	 "keep only the latest data, on the target, and fetch it on Ctrl-C, SIGUSR1 or a trigger",
	 apply_last, offsetof(struct record_options, current)},
	{"trigger", 0, "'EVENT [if FILTER]'",
	 "with --last: fetch the data when this happens; 'latency > 5ms' is a late wake-up, and `crash` implies --last 10s",
	 apply_trigger, 0},
	{"after", 0, "TIME", "with --last: go on this long after the trigger", option_duration,
	 TARGET(keep_after)},
	{"trigger-count", 0, "N", "with --last: do so N times, into a file each", option_count,
	 GLOBAL(trigger_count)},
	{"rotate", 0, "TIME|SIZE", "start a new file this often", apply_rotate,
	 offsetof(struct record_options, capture)},
	{"keep", 0, "N", "delete all but the newest N of those files", option_count,
	 GLOBAL(keep_files)},
	{0},
};

static bool check_combinations(const struct capture_options *capture, struct error *error)
{
	bool rotates = capture->rotate_size || capture->rotate_time;

	if (capture->keep_files && !rotates && capture->trigger_count <= 1)
		return fail_usage(error, "--keep needs --rotate or --trigger-count");
	vector_for_each(target, &capture->targets) {
		bool keeps = request_keeps_data(target);

		if (!keeps &&
		    (target->triggers.specs.count || target->keep_after || capture->trigger_count))
			return fail_usage(
				error,
				"--trigger, --after and --trigger-count need --last, such as --last 10s");
		if (keeps && rotates)
			return fail_usage(error, "--rotate and --last exclude each other");
		if (target->system_wide && target->pids.count)
			return fail_usage(error, "-a and -p exclude each other");
		if (!tracer_check(&target->tracer, error))
			return false;
	}
	return true;
}

static const char *command_line_of(struct arena *arena, int argc, char **argv)
{
	AUTO(buffer_free) struct buffer line = {0};

	buffer_add_text(&line, "tracewire");
	for (int i = 0; i < argc; i++) {
		buffer_add_char(&line, ' ');
		text_add_shell_word(&line, argv[i]);
	}
	return arena_copy(arena, line.data, line.size);
}

bool record_options_parse(struct record_options *options, const struct usage *usage, int argc,
			  char **argv, struct error *error)
{
	struct capture_options *capture = &options->capture;
	struct operands operands;

	capture->command_line = command_line_of(&options->arena, argc, argv);
	if (!options_parse(usage, argc, argv, &operands, error))
		return false;
	if (!options->named_target)
		options->current.address = "local";
	vector_push(&capture->targets, options->current);
	options->current = (struct target_options){0};
	capture->command = operands.count ? operands.words : NULL;
	return check_combinations(capture, error);
}

void record_options_free(struct record_options *options)
{
	vector_for_each(target, &options->capture.targets)
		free_target(target);
	vector_free(&options->capture.targets);
	free_target(&options->current);
	free_target(&options->shared);
	arena_free(&options->arena);
}
