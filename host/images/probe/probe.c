#include "host/images/probe/probe.h"

#include "host/base/text.h"
#include "host/images/probe/fetch.h"
#include "host/images/probe/sites.h"
#include "host/images/probe/usdt.h"

enum {
	/* An agent holds about 900 messages, and each place may need two. */
	MAX_PLACES = 400,
	MAX_NAMES_SHOWN = 300, /* characters */
};

/* How one value fared. */
struct tally {
	size_t misses;
	const struct site *first_miss;
	struct error cause; /* there */
};

struct resolver {
	struct subject subject;
	site_list sites;
	argument_list arguments;
	bool records_operands; /* each site's own, as the user named no values */
	struct tally *tallies;
	probe_definitions *definitions;
	struct error *error;
};

/* A site's definition, and the names and types in it, which the sites of an event must share. */
struct draft {
	const char *text, *fields;
	size_t index;
};

static void free_resolver(struct resolver *resolver)
{
	vector_free(&resolver->sites);
	vector_free(&resolver->arguments);
	free(resolver->tallies);
}

static bool is_wanted(const struct resolver *resolver, const struct site *site, size_t index)
{
	return !resolver->records_operands || index < usdt_operand_count(site);
}

/* If one site needs two fields for a value, all get them. */
static enum field_join common_join(const struct resolver *resolver, const struct site *sites,
				   size_t count, const struct argument *argument)
{
	struct error ignored;
	struct fetch fetch;

	for (size_t i = 0; i < count && count > 1; i++)
		if (fetch_argument(&resolver->subject, &sites[i], argument, JOIN_NONE, &fetch,
				   &ignored) &&
		    fetch.join)
			return fetch.join;
	return JOIN_NONE;
}

static void add_fetch(const char *name, const struct fetch *fetch, struct buffer *text,
		      struct buffer *fields)
{
	for (int i = 0; i <= (fetch->join != JOIN_NONE); i++) {
		const char *suffix = field_join_suffix(fetch->join, i), *type = fetch->type[i];

		buffer_printf(text, " %s%s%s%s%s%s", name ?: "", suffix, name ? "=" : "",
			      fetch->text[i], type ? ":" : "", type ?: "");
		/* Of a bit-field's type, only the size of its unit shows. */
		buffer_printf(fields, " %s%s:%s", name ?: "", suffix,
			      type ? strchr(type, '/') ?: type : "");
	}
}

static bool make_draft(struct resolver *resolver, const struct site *site,
		       const enum field_join *joins, struct draft *draft)
{
	const struct subject *subject = &resolver->subject;
	const char *place = site_text(subject, site, resolver->error);
	AUTO(buffer_free) struct buffer text = {0}, fields = {0};
	struct error cause;
	struct fetch fetch;

	for (size_t i = 0; place && i < resolver->arguments.count; i++) {
		const struct argument *argument = &resolver->arguments.items[i];
		struct tally *tally = &resolver->tallies[i];

		if (!is_wanted(resolver, site, i))
			continue;
		if (fetch_argument(subject, site, argument, joins[i], &fetch, &cause))
			add_fetch(argument->name, &fetch, &text, &fields);
		else if (!tally->misses++)
			*tally = (struct tally){1, site, cause};
	}
	draft->text = arena_printf(subject->arena, "%s%s", place ?: "", buffer_text(&text));
	draft->fields = arena_printf(subject->arena, "%s", buffer_text(&fields));
	return place;
}

static int compare_drafts(const void *left, const void *right)
{
	const struct draft *a = left, *b = right;

	return COMPARE(strlen(b->fields), strlen(a->fields)) ?:
	       strcmp(a->fields, b->fields)		     ?:
							       COMPARE(a->index, b->index);
}

/* The sites of one name make one event, or more if they differ in fields; the fullest comes first.
 */
static bool define_events(struct resolver *resolver, const struct site *sites, size_t count)
{
	probe_definitions *definitions = resolver->definitions;
	AUTO_FREE enum field_join *joins = allocate(resolver->arguments.count + 1, sizeof(*joins));
	AUTO_FREE struct draft *drafts = allocate(count, sizeof(*drafts));
	unsigned event = definitions->count ? vector_last(definitions).event : 0;

	for (size_t i = 0; i < resolver->arguments.count; i++)
		joins[i] = common_join(resolver, sites, count, &resolver->arguments.items[i]);
	for (size_t i = 0; i < count; i++) {
		drafts[i].index = i;
		if (!make_draft(resolver, &sites[i], joins, &drafts[i]))
			return false;
	}
	qsort(drafts, count, sizeof(*drafts), compare_drafts);
	for (size_t i = 0; i < count; i++) {
		event += !i || strcmp(drafts[i].fields, drafts[i - 1].fields) != 0;
		vector_push(definitions,
			    (struct probe_definition){sites->name, event, drafts[i].text, NULL});
	}
	return true;
}

static void add_name(void *context, const char *name, const char *type __attribute__((unused)))
{
	struct buffer *names = context;

	if (names->size < MAX_NAMES_SHOWN)
		buffer_printf(names, "%s%s", names->size ? ", " : "", name);
}

static bool fail_missing(const struct resolver *resolver, const struct tally *tally)
{
	const struct site *site = tally->first_miss;
	AUTO(buffer_free) struct buffer names = {0};

	*resolver->error = tally->cause;
	if (tally->cause.usage || site->on_return || (!site->is_described && !site->operands))
		return false;
	fetch_survey(&resolver->subject, site, add_name, &names);
	return fail(resolver->error, "%s; %s%s", tally->cause.text,
		    names.size ? "the values there are " : "no variable has a value there",
		    buffer_text(&names));
}

/* A value that some places have is recorded there. One that none has is a mistake. */
static bool judge_misses(const struct resolver *resolver, const struct probe_request *request)
{
	size_t places = resolver->sites.count;

	for (size_t i = 0; i < resolver->arguments.count; i++)
		if (resolver->tallies[i].misses == places && !resolver->records_operands)
			return fail_missing(resolver, &resolver->tallies[i]);
	for (size_t i = 0; i < resolver->arguments.count; i++) {
		const struct tally *tally = &resolver->tallies[i];

		if (tally->misses)
			warn_user("%s: going on without %s in %zu of %zu places: at %s, %s",
				  request->place, resolver->arguments.items[i].expression,
				  tally->misses, places, tally->first_miss->name,
				  tally->cause.text);
	}
	return true;
}

static bool want_all_operands(struct resolver *resolver)
{
	AUTO(buffer_free) struct buffer text = {0};
	unsigned most = 0;

	vector_for_each(site, &resolver->sites)
		most = MAX(most, usdt_operand_count(site));
	for (unsigned position = 1; position <= most; position++)
		buffer_printf(&text, " $arg%u", position);
	resolver->records_operands = true;
	return arguments_parse(&resolver->arguments, buffer_text(&text), resolver->subject.arena,
			       resolver->error);
}

bool probe_resolve(struct prober *prober, const struct probe_request *request,
		   probe_definitions *definitions, struct error *error)
{
	AUTO(free_resolver) struct resolver resolver = {.definitions = definitions, .error = error};
	site_list *sites = &resolver.sites;

	if (!arguments_parse(&resolver.arguments, request->arguments ?: "", &prober->arena,
			     error) ||
	    !sites_find(prober, request, arguments_need_source(&resolver.arguments), false,
			&resolver.subject, sites, error))
		return false;
	if (sites->count > MAX_PLACES)
		return fail(
			error,
			"it is in %zu places, and a probe may have %d; `tracewire list` shows them, so as to choose fewer",
			sites->count, MAX_PLACES);
	if (request->is_static && request->arguments && !resolver.arguments.count &&
	    !want_all_operands(&resolver))
		return false;
	resolver.tallies = allocate(resolver.arguments.count + 1, sizeof(*resolver.tallies));
	for (size_t at = 0, count; at < sites->count; at += count) {
		count = sites_of_one_name(sites, at);
		if (!define_events(&resolver, &sites->items[at], count))
			return false;
	}
	return judge_misses(&resolver, request);
}
