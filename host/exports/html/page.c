#include "host/exports/html/page.h"

#include <mbedtls/base64.h>

#include "host/base/gzip.h"

static const char page[] = {
#include "host/exports/html/page/page.html.inc"
};
static const char style[] = {
#include "host/exports/html/page/page.css.inc"
};
static const char data_script[] = {
#include "host/exports/html/page/data.js.inc"
};
static const char widgets_script[] = {
#include "host/exports/html/page/widgets.js.inc"
};
static const char flame_script[] = {
#include "host/exports/html/page/flame.js.inc"
};
static const char timeline_script[] = {
#include "host/exports/html/page/timeline.js.inc"
};
static const char main_script[] = {
#include "host/exports/html/page/main.js.inc"
};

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
	buffer_printf(out, "</script>\n<script type=\"module\">\n%s%s%s%s%s</script>%s",
		      data_script, widgets_script, flame_script, timeline_script, main_script,
		      rest);
	return true;
}
