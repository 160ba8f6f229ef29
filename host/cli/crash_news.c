#include "host/cli/crash_news.h"

#include "host/base/terminal.h"
#include "host/base/text.h"
#include "host/views/crash.h"

/* A program that crashes in a loop must not bury all else. */
enum {
	MOST_TOLD = 10
};

struct crash_news {
	struct session *session;
	struct timeline *timeline;
	const struct image_options *images;
	struct crashes *crashes;
	VECTOR(struct crash *) untold;
	size_t count;
};

struct crash_news *crash_news_new(struct session *session, struct timeline *timeline,
				  const struct image_options *images)
{
	struct crash_news *news = NEW(struct crash_news);

	*news = (struct crash_news){session, timeline, images, .crashes = crashes_new()};
	return news;
}

void crash_news_note(struct crash_news *news, const struct record *record)
{
	struct crash *crash = crashes_add(news->crashes, record);

	if (crash && ++news->count <= MOST_TOLD)
		vector_push(&news->untold, crash);
	else if (crash)
		crash_free(crash);
}

static void forget_untold(struct crash_news *news)
{
	vector_for_each(crash, &news->untold)
		crash_free(*crash);
	vector_free(&news->untold);
}

static void print_untold(struct crash_news *news, struct analysis *analysis)
{
	struct buffer *out = &analysis->output->buffer;

	vector_for_each(crash, &news->untold) {
		ADD_LITERAL(out, "tracewire: ");
		text_add_printable_string(out, news->session->name);
		ADD_LITERAL(out, ": ");
		crash_print_text(out, analysis, *crash,
				 analysis_stack(analysis, &(*crash)->record));
	}
	progress_erase();
	output_flush(analysis->output);
}

/* With images of its own each time, since they remember which files they did not find. */
static void tell_untold(struct crash_news *news)
{
	struct output output = {.fd = STDERR_FILENO,
				.colour = terminal_wants_colour(STDERR_FILENO)};
	struct error error;
	struct analysis analysis = {.timeline = news->timeline,
				    .images = images_new(news->images, &error),
				    .output = &output};

	if (analysis.images) {
		analysis_start(&analysis, 0);
		print_untold(news, &analysis);
		analysis_finish(&analysis);
		images_free(analysis.images);
	} else {
		warn_user("%s: cannot show a crash: %s", news->session->name, error.text);
	}
	buffer_free(&output.buffer);
	forget_untold(news);
}

void crash_news_tell(struct crash_news *news)
{
	if (news->untold.count && !transfers_are_pending(&news->session->transfers))
		tell_untold(news);
}

void crash_news_finish(struct crash_news *news)
{
	if (news->untold.count)
		tell_untold(news);
	if (news->count > MOST_TOLD)
		warn_user("%s: %zu crashes in all; `tracewire info` shows every one",
			  news->session->name, news->count);
}

void crash_news_free(struct crash_news *news)
{
	forget_untold(news);
	crashes_free(news->crashes);
	free(news);
}
