#include "host/capture/request/event_spec.h"

#include <ctype.h>

#include "host/base/strings.h"
#include "host/capture/request/event_terms.h"
#include "host/capture/request/span_probes.h"
#include "host/layouts/counter_names.h"

#define SPACES " \t\r\n"

struct parser {
	const char *at;
	struct event_list *list;
	struct arena *arena;
	struct error *error;
};

static const struct probe_prefix probe_prefixes[] = {
	{"kprobe:", SPEC_KPROBE, false, false}, {"kretprobe:", SPEC_KPROBE, true, false},
	{"uprobe:", SPEC_UPROBE, false, false}, {"uretprobe:", SPEC_UPROBE, true, false},
	{"usdt:", SPEC_UPROBE, false, true},
};

static const struct {
	const char *name, *pattern;
} aliases[] = {
	{"marker", "ftrace:print"},
	{"kmsg", "printk:console"},
	{"crash", "signal:signal_deliver"},
};

static void skip_spaces(struct parser *parser)
{
	parser->at += strspn(parser->at, SPACES);
}

static bool accept(struct parser *parser, char c)
{
	if (*parser->at != c)
		return false;
	parser->at++;
	return true;
}

static char *take(struct parser *parser, size_t length)
{
	char *copy = arena_copy(parser->arena, parser->at, length);

	parser->at += length;
	return copy;
}

static char *take_until(struct parser *parser, const char *stops)
{
	return take(parser, strcspn(parser->at, stops));
}

static bool parse_terms(struct parser *parser, struct event_spec *spec)
{
	if (!accept(parser, '/'))
		return true;
	const char *terms = take_until(parser, "/");

	if (!accept(parser, '/'))
		return fail_usage(parser->error, "the terms '/%s' need a closing /", terms);
	return event_terms_apply(spec, terms, parser->arena, parser->error);
}

/* A slash starts the terms, unless it is in a source file's path, which a colon follows. */
static size_t place_length(const char *text)
{
	const char *colon = memrchr(text, ':', strcspn(text, ",}=" SPACES));
	size_t path = colon ? (size_t)(colon - text) : 0;

	return path + strcspn(text + path, ",/}" SPACES);
}

static bool parse_symbol(struct parser *parser, struct event_spec *spec)
{
	const char quote[] = {*parser->at, '\0'};

	if (!accept(parser, '"') && !accept(parser, '\'')) {
		spec->symbol = take(parser, place_length(parser->at));
		return true;
	}
	AUTO(buffer_free) struct buffer symbol = {0};

	buffer_add_text(&symbol, take_until(parser, quote));
	if (!accept(parser, quote[0]))
		return fail_usage(parser->error, "the symbol needs a closing %s", quote);
	if (*parser->at == '+')
		buffer_add_text(&symbol, take_until(parser, ",/}" SPACES));
	spec->symbol = arena_copy(parser->arena, buffer_text(&symbol), symbol.size);
	return true;
}

/* A slash before a digit belongs to a bit-field argument, such as b4@2/32. */
static size_t arguments_length(const char *text)
{
	size_t length = strcspn(text, ",/}");

	while (text[length] == '/' && isdigit((unsigned char)text[length + 1]))
		length += 1 + strcspn(text + length + 1, ",/}");
	return length;
}

static bool parse_probe(struct parser *parser, const struct probe_prefix *prefix,
			struct event_spec *spec)
{
	const char *start = parser->at;

	spec->text = prefix->text;
	spec->kind = prefix->kind;
	spec->on_return = prefix->on_return;
	spec->is_static = prefix->is_static;
	parser->at += strlen(prefix->text);
	if (spec->kind == SPEC_UPROBE) {
		spec->object = take_until(parser, ":");
		if (!*spec->object || !accept(parser, ':'))
			return fail_usage(parser->error, "name a file and a %s, as in %s%s",
					  spec->is_static ? "probe" : "function", prefix->text,
					  spec->is_static ? "python3:python:gc__start"
							  : "libc:malloc");
	}
	if (!parse_symbol(parser, spec))
		return false;
	if (!*spec->symbol)
		return fail_usage(parser->error, "the probe names no function");
	spec->text = arena_copy(parser->arena, start, (size_t)(parser->at - start));
	if (!parse_terms(parser, spec))
		return false;
	spec->arguments = trim_text(take(parser, arguments_length(parser->at)));
	if (strpbrk(spec->arguments, "\r\n"))
		return fail_usage(parser->error, "a probe's arguments must be on one line");
	return parse_terms(parser, spec) &&
	       (!spec->pmu_terms || event_terms_refuse(spec->pmu_terms, parser->error));
}

bool probe_needs_target(const struct event_spec *spec)
{
	const char *dot = strchr(spec->symbol, '.');

	return spec->kind == SPEC_UPROBE || strpbrk(spec->symbol, "*?[") ||
	       (dot && strchr(dot, ':'));
}

static bool classify_tracepoint(struct parser *parser, struct event_spec *spec)
{
	spec->kind = SPEC_TRACEPOINT;
	spec->pattern = spec->text;
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
		if (strcasecmp(spec->text, aliases[i].name) == 0) {
			spec->pattern = aliases[i].pattern;
			spec->alias = spec->alias ? spec->alias : aliases[i].name;
		}
	}
	return !spec->pmu_terms || event_terms_refuse(spec->pmu_terms, parser->error);
}

/* Tells a counter from a PMU's event and a tracepoint, and applies modifiers within the name. */
static bool classify(struct parser *parser, struct event_spec *spec)
{
	AUTO_FREE char *copy = duplicate_text(spec->text);
	char *modifiers = copy;
	const char *name = strsep(&modifiers, ":");

	if (counter_lookup(name, &spec->attr)) {
		spec->kind = SPEC_COUNTER;
		if (spec->pmu_terms)
			return event_terms_refuse(spec->pmu_terms, parser->error);
		return !modifiers || event_modifiers_apply(spec, modifiers, parser->error);
	}
	if (!spec->pmu_terms || modifiers)
		return classify_tracepoint(parser, spec);
	AUTO_FREE char *text = format_text("%s/%s/", name, spec->pmu_terms);

	spec->kind = SPEC_PMU;
	spec->pattern = spec->text;
	spec->text = arena_copy(parser->arena, text, strlen(text));
	return true;
}

/* After the terms, with or without a colon. */
static bool parse_modifiers(struct parser *parser, struct event_spec *spec)
{
	accept(parser, ':');
	const char *letters = take_until(parser, ",}" SPACES);

	if (!*letters)
		return true;
	if (spec->kind == SPEC_TRACEPOINT)
		return fail_usage(parser->error,
				  "'%s' follows the terms of %s; is a comma missing?", letters,
				  spec->text);
	AUTO_FREE char *text =
		format_text("%s%s%s", spec->text, spec->kind == SPEC_PMU ? "" : ":", letters);

	spec->text = arena_copy(parser->arena, text, strlen(text));
	return event_modifiers_apply(spec, letters, parser->error);
}

const struct probe_prefix *probe_prefix_of(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(probe_prefixes); i++)
		if (strncasecmp(text, probe_prefixes[i].text, strlen(probe_prefixes[i].text)) == 0)
			return &probe_prefixes[i];
	return NULL;
}

static bool parse_spec(struct parser *parser, struct event_spec *spec)
{
	const struct probe_prefix *prefix = probe_prefix_of(parser->at);

	if (prefix)
		return parse_probe(parser, prefix, spec);
	spec->text = take_until(parser, ",/{}" SPACES);
	if (!*spec->text)
		return fail_usage(parser->error, "an event's name is missing");
	return parse_terms(parser, spec) && classify(parser, spec) && parse_modifiers(parser, spec);
}

/* `crash` is two events: the OOM killer's choice, and the signals that dump core. */
static void expand_crash(struct parser *parser, struct event_spec *spec)
{
	vector_push(&parser->list->specs, (struct event_spec){.text = "oom:mark_victim",
							      .pattern = "oom:mark_victim",
							      .alias = spec->alias,
							      .stack.mode = CALL_GRAPH_NO});
	spec->crashes = true;
	spec->stack.mode = spec->stack.mode ?: CALL_GRAPH_DWARF;
	spec->stack.dump_size = spec->stack.dump_size ?: LARGEST_DUMP_SIZE;
}

static bool parse_event(struct parser *parser, bool in_group)
{
	struct event_spec spec = {.in_group = in_group};

	skip_spaces(parser);
	if (!parse_spec(parser, &spec))
		return false;
	if (strcasecmp(spec.text, "crash") == 0)
		expand_crash(parser, &spec);
	vector_push(&parser->list->specs, spec);
	skip_spaces(parser);
	return !spec.span || span_probes_split(parser->list, parser->arena, parser->error);
}

static bool parse_group(struct parser *parser)
{
	struct event_list *list = parser->list;
	size_t leader = list->specs.count;

	do {
		if (!parse_event(parser, list->specs.count > leader))
			return false;
		vector_last(&list->specs).grouped = true;
	} while (accept(parser, ','));
	if (!accept(parser, '}'))
		return fail_usage(parser->error, "the group needs a closing }");
	const char *letters = accept(parser, ':') ? take_until(parser, "," SPACES) : NULL;

	for (size_t i = leader; i < list->specs.count; i++) {
		struct event_spec *member = &list->specs.items[i];

		if (letters && !event_modifiers_apply(member, letters, parser->error))
			return false;
		member->leader_samples = list->specs.items[leader].leader_samples;
	}
	skip_spaces(parser);
	return true;
}

static bool parse_list(struct parser *parser)
{
	do {
		skip_spaces(parser);
		if (!(accept(parser, '{') ? parse_group(parser) : parse_event(parser, false)))
			return false;
	} while (accept(parser, ','));
	if (*parser->at)
		return fail_usage(parser->error, "unexpected '%s'; put commas between events",
				  parser->at);
	return true;
}

bool event_list_parse(struct event_list *list, const char *text, struct arena *arena,
		      struct error *error)
{
	struct parser parser = {.at = text, .list = list, .arena = arena, .error = error};

	list->latest = list->specs.count;
	return parse_list(&parser) || fail_within(error, "'%s'", text);
}

bool event_list_filter(struct event_list *list, const char *filter, struct arena *arena,
		       struct error *error)
{
	bool applied = false;

	if (!filter[strspn(filter, SPACES)])
		return fail_usage(error, "the filter is empty");
	for (size_t i = list->latest; i < list->specs.count; i++) {
		struct event_spec *spec = &list->specs.items[i];
		AUTO_FREE char *joined = spec->filter
						 ? format_text("(%s) && (%s)", spec->filter, filter)
						 : duplicate_text(filter);

		if (spec->kind == SPEC_COUNTER || spec->kind == SPEC_PMU ||
		    (spec->span && spec->on_return))
			continue;
		spec->filter = arena_copy(arena, joined, strlen(joined));
		applied = true;
	}
	return applied ||
	       fail_usage(error, "it must follow an -e that names a tracepoint or a probe");
}
