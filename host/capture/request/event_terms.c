#include "host/capture/request/event_terms.h"

#include <ctype.h>

#include "common/perf_flags.h"
#include "host/base/quantity.h"
#include "host/base/strings.h"
#include "host/base/suggest.h"

#define EXCLUDE_LEVELS (ATTR_EXCLUDE_USER | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV)

enum term {
	TERM_CALL_GRAPH,
	TERM_MAX_STACK,
	TERM_STACK_SIZE,
	TERM_FREQUENCY,
	TERM_PERIOD,
	TERM_NAME,
	TERM_SPAN,
	TERM_COUNT
};

static const char *const term_names[TERM_COUNT] = {"call-graph", "max-stack", "stack-size", "freq",
						   "period",	 "name",      "span"};

static bool dump_size_parse(struct stack_setting *setting, const char *text, struct error *error)
{
	uint64_t size;

	if (!parse_size(text, &size) || !size || size > 64 * KIB)
		return fail_usage(error, "'%s' is not a stack dump size from 8 to %d bytes", text,
				  LARGEST_DUMP_SIZE);
	setting->dump_size = (unsigned)MIN(ALIGN_UP(size, 8), LARGEST_DUMP_SIZE);
	return true;
}

bool call_graph_parse(struct stack_setting *setting, const char *text, struct error *error)
{
	static const char *const modes[] = {[CALL_GRAPH_NO] = "no",
					    [CALL_GRAPH_KERNEL] = "kernel",
					    [CALL_GRAPH_FP] = "fp",
					    [CALL_GRAPH_DWARF] = "dwarf"};
	AUTO_FREE char *copy = duplicate_text(text);
	char *size = copy;
	const char *name = trim_text(strsep(&size, ","));

	for (enum call_graph mode = CALL_GRAPH_NO; mode <= CALL_GRAPH_DWARF; mode++) {
		if (strcasecmp(name, modes[mode]) == 0 && (!size || mode == CALL_GRAPH_DWARF)) {
			setting->mode = mode;
			return !size || dump_size_parse(setting, size, error);
		}
	}
	return fail_usage(error, "'%s' is not one of fp, dwarf, dwarf,BYTES, kernel or no", text);
}

bool max_stack_parse(struct stack_setting *setting, const char *text, struct error *error)
{
	uint64_t frames;

	if (!parse_count(text, &frames) || !frames || frames > LARGEST_MAX_STACK)
		return fail_usage(error, "'%s' is not a number of frames from 1 to %d", text,
				  LARGEST_MAX_STACK);
	setting->max_stack = (unsigned)frames;
	return true;
}

struct stack_setting stack_setting_resolve(struct stack_setting event, struct stack_setting global)
{
	struct stack_setting result = {
		.mode = event.mode ? event.mode : global.mode,
		.dump_size = event.dump_size ? event.dump_size : global.dump_size,
		.max_stack = event.max_stack ? event.max_stack : global.max_stack,
	};

	if (!result.mode)
		result.mode =
			result.max_stack || result.dump_size ? CALL_GRAPH_DWARF : CALL_GRAPH_NO;
	if (result.mode != CALL_GRAPH_DWARF)
		result.dump_size = 0;
	else if (!result.dump_size)
		result.dump_size = DEFAULT_DUMP_SIZE;
	return result;
}

bool rate_parse(uint64_t *rate, const char *text, struct error *error)
{
	if (!parse_count(text, rate) || !*rate || *rate > INT64_MAX)
		return fail_usage(error, "'%s' is not a whole number above 0", text);
	return true;
}

/* Takes max_stack for max-stack, in either case. */
static enum term find_term(const char *name)
{
	AUTO_FREE char *dashed = duplicate_text(name);
	enum term term = 0;

	for (char *at = dashed; (at = strchr(at, '_'));)
		*at = '-';
	while (term < TERM_COUNT && strcasecmp(dashed, term_names[term]) != 0)
		term++;
	return term;
}

static bool apply_term(struct event_spec *spec, enum term term, const char *value,
		       struct arena *arena, struct error *error)
{
	switch (term) {
	case TERM_CALL_GRAPH:
		return call_graph_parse(&spec->stack, value, error);
	case TERM_MAX_STACK:
		return max_stack_parse(&spec->stack, value, error);
	case TERM_STACK_SIZE:
		return dump_size_parse(&spec->stack, value, error);
	case TERM_FREQUENCY:
		spec->sampling.period = 0;
		return rate_parse(&spec->sampling.frequency, value, error);
	case TERM_PERIOD:
		spec->sampling.frequency = 0;
		return rate_parse(&spec->sampling.period, value, error);
	case TERM_SPAN:
		spec->span = true;
		return !*value || fail_usage(error, "it takes no value");
	default:
		spec->alias = arena_copy(arena, value, strlen(value));
		return *value || fail_usage(error, "the name is empty");
	}
}

bool event_terms_apply(struct event_spec *spec, const char *terms, struct arena *arena,
		       struct error *error)
{
	AUTO(buffer_free) struct buffer others = {0};
	AUTO_FREE char *copy = duplicate_text(terms);
	enum term term = TERM_COUNT;

	for (char *rest = copy; rest;) {
		char *value = strsep(&rest, ",");
		const char *name = trim_text(strsep(&value, "="));

		if (term == TERM_CALL_GRAPH && !value && isdigit((unsigned char)*name)) {
			if (!dump_size_parse(&spec->stack, name, error))
				return false;
			continue;
		}
		term = find_term(name);
		if (term < TERM_COUNT) {
			if (!apply_term(spec, term, value ? trim_text(value) : "", arena, error))
				return fail_within(error, "%s", name);
		} else if (*name) {
			buffer_printf(&others, "%s%s%s%s", others.size ? "," : "", name,
				      value ? "=" : "", value ? trim_text(value) : "");
		}
	}
	if (others.size)
		spec->pmu_terms = arena_copy(arena, others.data, others.size);
	return true;
}

bool event_terms_refuse(const char *terms, struct error *error)
{
	AUTO_FREE char *name = duplicate(terms, strcspn(terms, "=,"));
	struct suggestion suggestion = {.typed = name};

	for (enum term term = 0; term < TERM_COUNT; term++)
		suggestion_offer(&suggestion, term_names[term]);
	if (suggestion.best)
		return fail_usage(error, "unknown term '%s'; did you mean '%s'?", name,
				  suggestion.best);
	return fail_usage(
		error,
		"unknown term '%s'; the terms are call-graph, max-stack, stack-size, freq, period, name and span",
		name);
}

/* Naming some of a set, such as the levels u, k and h, excludes the others. */
static uint64_t exclusions(const char *letters)
{
	uint64_t levels = (strchr(letters, 'u') ? ATTR_EXCLUDE_USER : 0) |
			  (strchr(letters, 'k') ? ATTR_EXCLUDE_KERNEL : 0) |
			  (strchr(letters, 'h') ? ATTR_EXCLUDE_HV : 0);
	uint64_t sides = (strchr(letters, 'G') ? ATTR_EXCLUDE_GUEST : 0) |
			 (strchr(letters, 'H') ? ATTR_EXCLUDE_HOST : 0);

	return (levels ? levels ^ EXCLUDE_LEVELS : 0) |
	       (sides ? sides ^ (ATTR_EXCLUDE_GUEST | ATTR_EXCLUDE_HOST) : 0) |
	       (strchr(letters, 'I') ? ATTR_EXCLUDE_IDLE : 0);
}

bool event_modifiers_apply(struct event_spec *spec, const char *letters, struct error *error)
{
	uint64_t precision = 0;

	if (!*letters || letters[strspn(letters, "ukhIGHpDeS")])
		return fail_usage(
			error, "'%s' is not made of the modifiers u, k, h, I, G, H, p, D, e and S",
			letters);
	for (const char *at = letters; *at; at++)
		precision += *at == 'p';
	uint64_t flags =
		spec->attr.flags | exclusions(letters) | MIN(precision, 3) << ATTR_PRECISE_SHIFT;

	if ((flags & EXCLUDE_LEVELS) == EXCLUDE_LEVELS)
		return fail_usage(error,
				  "the modifiers of %s and of its group leave nothing to count",
				  spec->text);
	/* The kernel takes these two from a group's leader only. */
	if (!spec->in_group)
		flags |= (strchr(letters, 'D') ? ATTR_PINNED : 0) |
			 (strchr(letters, 'e') ? ATTR_EXCLUSIVE : 0);
	spec->attr.flags = flags;
	spec->leader_samples |= strchr(letters, 'S') != NULL;
	return true;
}
