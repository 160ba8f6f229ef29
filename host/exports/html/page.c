#include "host/exports/html/page.h"

#include <mbedtls/base64.h>

#include "host/base/gzip.h"

static const char page[] = {
#include "host/exports/html/page/page.html.inc"
};
static const char style[] = {
#include "host/exports/html/page/page.css.inc"
};
/* Each module comes after those that it imports. */
static const char *const modules[] = {
	(const char[]){
#include "host/exports/html/page/data.js.inc"
	},
	(const char[]){
#include "host/exports/html/page/format.js.inc"
	},
	(const char[]){
#include "host/exports/html/page/widgets.js.inc"
	},
	(const char[]){
#include "host/exports/html/page/flame.js.inc"
	},
	(const char[]){
#include "host/exports/html/page/rows.js.inc"
	},
	(const char[]){
#include "host/exports/html/page/timeline.js.inc"
	},
	(const char[]){
#include "host/exports/html/page/summary.js.inc"
	},
	(const char[]){
#include "host/exports/html/page/scheduling.js.inc"
	},
	(const char[]){
#include "host/exports/html/page/main.js.inc"
	},
};

/*
 * A script inside a page cannot be imported, so the modules are joined into one, less their
 * import lines. They then share one scope, and no two may declare the same name.
 */
static void add_module(struct buffer *out, const char *line)
{
	while (*line) {
		const char *end = strchrnul(line, '\n');

		end += *end == '\n';
		if (strncmp(line, "import ", strlen("import ")) != 0)
			buffer_add(out, line, (size_t)(end - line));
		line = end;
	}
}

static void add_base64(struct buffer *out, const struct buffer *bytes)
{
	size_t room = bytes->size / 3 * 4 + 8, used = 0;

	mbedtls_base64_encode((unsigned char *)buffer_room(out, room), room, &used,
			      (const unsigned char *)bytes->data, bytes->size);
	out->size += used;
}

/* The page's two comments mark where its style and its scripts go. */
static const char *add_page_until(struct buffer *out, const char *from, const char *mark)
{
	const char *at = strstr(from, mark);

	buffer_add(out, from, (size_t)(at - from));
	return at + strlen(mark);
}

bool page_write(struct output *output, const struct payload *payload, struct error *error)
{
	AUTO(buffer_free) struct buffer plain = {0};
	AUTO(buffer_free) struct buffer packed = {0};
	struct buffer *out = &output->buffer;

	varint_add(&plain, payload->json.size);
	buffer_add(&plain, payload->json.data, payload->json.size);
	buffer_add(&plain, payload->numbers.data, payload->numbers.size);
	if (!gzip_add(&packed, buffer_bytes(&plain), error))
		return false;
	const char *rest = add_page_until(out, page, "<!-- style -->");

	buffer_printf(out, "<style>\n%s</style>", style);
	rest = add_page_until(out, rest, "<!-- scripts -->");
	/* Text from a target is in the page only as base64, so it cannot become markup. */
	buffer_add_text(out, "<script id=\"payload\" type=\"application/octet-stream\">");
	add_base64(out, &packed);
	buffer_add_text(out, "</script>\n<script type=\"module\">\n");
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		add_module(out, modules[i]);
	buffer_printf(out, "</script>%s", rest);
	return true;
}
