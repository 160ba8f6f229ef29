/* Lists the functions, lines and static probes that a pattern matches, with their values. */
#include "host/images/probe/fetch.h"
#include "host/images/probe/sites.h"

struct value {
	const char *name, *type;
	size_t places;
};

struct survey {
	struct arena *arena;
	VECTOR(struct value) values;
};

static void count_value(void *context, const char *name, const char *type)
{
	struct survey *survey = context;

	vector_for_each(value, &survey->values) {
		if (strcmp(value->name, name) == 0) {
			value->places++;
			return;
		}
	}
	vector_push(&survey->values,
		    (struct value){name, arena_printf(survey->arena, "%s", type), 1});
}

static void list_values(const struct subject *subject, const struct site *sites, size_t count,
			const struct probe_lister *lister)
{
	struct survey survey = {.arena = subject->arena};

	for (size_t i = 0; i < count; i++)
		fetch_survey(subject, &sites[i], count_value, &survey);
	vector_for_each(value, &survey.values)
		lister->value(lister->context, value->name,
			      value->places == count
				      ? value->type
				      : arena_printf(subject->arena, "%s, in %zu of the places",
						     value->type, value->places));
	vector_free(&survey.values);
}

bool probe_list(struct prober *prober, const struct probe_request *request,
		const struct probe_lister *lister, struct error *error)
{
	AUTO(site_list_free) site_list sites = {0};
	struct subject subject;

	if (!sites_find(prober, request, lister->value, true, &subject, &sites, error))
		return false;
	for (size_t at = 0, count; at < sites.count; at += count) {
		const struct site *first = &sites.items[at];

		count = sites_of_one_name(&sites, at);

		struct probe_offer offer = {first->name, first->source, count, 0, first->line};

		for (size_t i = 0; i < count; i++)
			offer.inlined += first[i].is_inlined;
		lister->offer(lister->context, &offer);
		if (lister->value)
			list_values(&subject, first, count, lister);
	}
	return true;
}
