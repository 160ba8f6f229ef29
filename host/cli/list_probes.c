#include "host/cli/list_probes.h"

#include "host/cli/target_images.h"

struct lister {
	const struct probe_printer *printer;
	const struct probe_prefix *prefix;
	const struct probe_request *request;
};

static void print_offer(void *context, const struct probe_offer *offer)
{
	const struct lister *lister = context;
	const struct probe_request *request = lister->request;
	const char *quote = strpbrk(offer->name, " ,/}") ? "\"" : "";
	AUTO_FREE char *event =
		format_text("%s%s%s%s%s%s", lister->prefix->text, request->object ?: "",
			    request->object ? ":" : "", quote, offer->name, quote);
	AUTO(buffer_free) struct buffer description = {0};

	buffer_add_text(&description, request->is_static ? "static probe"
				      : offer->is_line	 ? "line"
							 : "function");
	if (offer->source && !offer->is_line && !request->is_static)
		buffer_printf(&description, " at %s", basename(offer->source));
	if (offer->places > 1)
		buffer_printf(&description, ", %zu places", offer->places);
	if (offer->inlined == offer->places)
		buffer_add_text(&description, ", inlined");
	else if (offer->inlined)
		buffer_printf(&description, ", %zu inlined", offer->inlined);
	lister->printer->probe(lister->printer->context, event, buffer_text(&description));
}

static void print_value(void *context, const char *name, const char *type)
{
	const struct probe_printer *printer = ((struct lister *)context)->printer;

	printer->value(printer->context, name, type);
}

static const char *unquoted(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

bool list_probes(struct session *session, const struct image_options *images, const char *pattern,
		 const struct probe_printer *printer, struct error *error)
{
	const struct probe_prefix *prefix = probe_prefix_of(pattern);
	AUTO_FREE char *copy = duplicate_text(pattern + strlen(prefix->text));
	char *rest = copy;
	struct probe_request request = {.object = prefix->kind == SPEC_UPROBE ? strsep(&rest, ":")
									      : NULL,
					.is_static = prefix->is_static,
					.on_return = prefix->on_return};
	struct probe_lister lister = {print_offer, printer->value ? print_value : NULL,
				      &(struct lister){printer, prefix, &request}};

	request.place = rest && *rest ? unquoted(rest) : "*";
	if (request.object && !*request.object)
		return fail_usage(error, "name a program or library, as in %slibc", prefix->text);
	if (!target_can_probe(session, &request, error))
		return false;

	struct prober *prober = target_prober_new(session, images, NULL);
	bool listed = probe_list(prober, &request, &lister, error);

	prober_free(prober);
	return listed;
}
