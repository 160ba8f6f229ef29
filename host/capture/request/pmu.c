#include "host/capture/request/pmu.h"

#include <inttypes.h>
#include <math.h>

#include "common/cpuset.h"
#include "host/base/strings.h"
#include "host/capture/query.h"
#include "host/capture/request/event_terms.h"

static uint64_t *config_named(tw_PerfAttr *attr, const char *name)
{
	if (strcmp(name, "config") == 0)
		return &attr->config;
	if (strcmp(name, "config1") == 0)
		return &attr->config1;
	return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

bool pmu_place_value(tw_PerfAttr *attr, const char *format, uint64_t value, struct error *error)
{
	AUTO_FREE char *copy = duplicate_text(format);
	char *list = copy;
	uint64_t *config = config_named(attr, strsep(&list, ":")), rest = value;
	struct cpuset bits;

	if (!config || !list || !cpuset_parse(&bits, list) || cpuset_limit(&bits) > 64)
		return fail(error, "its format '%s' is not supported", format);
	cpuset_for_each(bit, &bits) {
		*config = (*config & ~(UINT64_C(1) << bit)) | (rest & 1) << bit;
		rest >>= 1;
	}
	return !rest || fail_usage(error, "0x%" PRIx64 " does not fit in its %d bits", value,
				   cpuset_count(&bits));
}

char *pmu_read_file(struct session *session, const char *pmu, const char *directory,
		    const char *name)
{
	AUTO_FREE char *path = format_text(PMU_DIRECTORY "/%s/%s%s", pmu, directory, name);
	AUTO(buffer_free) struct buffer text = {0};
	struct error unused;

	if (!session_read(session, tw_Query_Root_ROOT_FILES, path, &text, &unused))
		return NULL;
	return duplicate_text(trim_text(buffer_text(&text)));
}

static bool parse_value(const char *text, uint64_t *value, struct error *error)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	return (*text && *text != '-' && !*end && !errno) ||
	       fail_usage(error, "'%s' is not a number", text);
}

/* NAME=VALUE, or NAME for 1. */
static bool apply_term(struct session *session, const char *pmu, char *term, tw_PerfAttr *attr,
		       struct error *error)
{
	const char *name = strsep(&term, "=");
	uint64_t value = 1, *config = config_named(attr, name);

	if (term && !parse_value(term, &value, error))
		return fail_within(error, "%s", name);
	if (config) {
		*config = value;
		return true;
	}
	AUTO_FREE char *format = pmu_read_file(session, pmu, "format/", name);

	if (!format)
		return fail(
			error,
			"%s has no event or term '%s'; `tracewire list '%s/*'` shows its events",
			pmu, name, pmu);
	return pmu_place_value(attr, format, value, error) || fail_within(error, "%s", name);
}

static void read_unit(struct session *session, const char *pmu, const char *event,
		      struct counter_traits *traits)
{
	AUTO_FREE char *scale_file = format_text("%s.scale", event);
	AUTO_FREE char *unit_file = format_text("%s.unit", event);
	AUTO_FREE char *scale = pmu_read_file(session, pmu, "events/", scale_file);
	AUTO_FREE char *unit = pmu_read_file(session, pmu, "events/", unit_file);
	double factor = scale ? strtod(scale, NULL) : 1;

	/* A plain count is better than a wrong amount. */
	if ((!scale && !unit) || !isnormal(factor) || factor < 0 || factor > UINT32_MAX)
		return;
	traits->scale = factor;
	COPY_TEXT(traits->unit, unit && *unit ? unit : "units");
}

/* Replaces each named event by its terms, but for those that it leaves to the user. */
static void expand_events(struct session *session, const char *pmu, const char *terms,
			  struct buffer *expanded, struct counter_traits *traits)
{
	AUTO_FREE char *copy = duplicate_text(terms);

	for (char *rest = copy; rest;) {
		const char *term = strsep(&rest, ",");
		AUTO_FREE char *meaning =
			strchr(term, '=') ? NULL : pmu_read_file(session, pmu, "events/", term);

		buffer_printf(expanded, "%s,", meaning ? meaning : term);
		if (meaning)
			read_unit(session, pmu, term, traits);
	}
}

bool pmu_resolve(struct session *session, const char *pmu, const char *terms,
		 tw_AddCounter *counter, struct counter_traits *traits, struct error *error)
{
	AUTO_FREE char *type = pmu_read_file(session, pmu, "", "type");
	AUTO(buffer_free) struct buffer expanded = {0};

	if (!type) {
		event_terms_refuse(terms, error);
		return fail(error, "the target has no PMU '%s', and for another event: %s", pmu,
			    error->text);
	}
	counter->attr.type = (uint32_t)strtoul(type, NULL, 10);
	expand_events(session, pmu, terms, &expanded, traits);
	for (char *rest = buffer_text(&expanded); rest;) {
		char *term = strsep(&rest, ",");

		if (*term && !strstr(term, "=?") &&
		    !apply_term(session, pmu, term, &counter->attr, error))
			return false;
	}
	AUTO_FREE char *shared_cpus = pmu_read_file(session, pmu, "", "cpumask");
	AUTO_FREE char *own_cpus = shared_cpus ? NULL : pmu_read_file(session, pmu, "", "cpus");

	traits->is_shared = shared_cpus && *shared_cpus;
	if (shared_cpus || own_cpus)
		COPY_TEXT(counter->cpus, shared_cpus ? shared_cpus : own_cpus);
	return true;
}

void pmu_event_names(struct session *session, struct buffer *names)
{
	AUTO(buffer_free) struct buffer pmus = {0};
	struct error unused;

	session_list(session, tw_Query_Root_ROOT_FILES, PMU_DIRECTORY, &pmus, &unused);
	names_for_each(pmu, &pmus) {
		AUTO_FREE char *path = format_text(PMU_DIRECTORY "/%s/events", pmu);
		AUTO(buffer_free) struct buffer events = {0};

		session_list(session, tw_Query_Root_ROOT_FILES, path, &events, &unused);
		names_for_each(event, &events) {
			/* EVENT.scale and the like describe EVENT. */
			if (strchr(event, '.'))
				continue;
			buffer_printf(names, "%s/%s/", pmu, event);
			buffer_add_char(names, '\0');
		}
	}
}
