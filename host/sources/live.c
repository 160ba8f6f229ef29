#include "host/sources/live.h"

#include "host/sources/frame_reader.h"

struct live_source {
	struct source source;
	struct frame_reader reader;
	struct capture *capture;
	struct session *only; /* NULL: all of the capture's */
	size_t turn;
	bool just_idled;
};

static bool load_from(struct live_source *live, struct session *session)
{
	struct frame frame;

	if (!session_next_frame(session, &frame))
		return false;
	frame.target = live->only ? 0 : (uint16_t)session->number;
	live->source.position += frame_size(&frame);
	frame_reader_load(&live->reader, &frame, false);
	return true;
}

/* Every target is described before any data comes. Then they take turns. */
static bool load_frame(struct live_source *live)
{
	size_t count = live->capture->sessions.count;

	if (live->only)
		return load_from(live, live->only);
	vector_for_each(session, &live->capture->sessions)
		if (frame_queue_size(&(*session)->described) && load_from(live, *session))
			return true;
	for (size_t i = 0; i < count; i++)
		if (load_from(live, live->capture->sessions.items[live->turn++ % count]))
			return true;
	return false;
}

static enum source_status live_next(struct source *source, struct piece *piece, struct error *error)
{
	struct live_source *live = (struct live_source *)source;

	(void)error;
	while (!frame_reader_next(&live->reader, piece)) {
		if (load_frame(live))
			continue;
		if (live->only)
			return live->only->state == SESSION_ENDED ? SOURCE_END : SOURCE_IDLE;
		if (!capture_is_running(live->capture))
			return SOURCE_END;
		/* The reader shows what it has before each wait. */
		live->just_idled = !live->just_idled;
		if (live->just_idled)
			return SOURCE_IDLE;
		capture_poll(live->capture, CAPTURE_TICK_MS);
	}
	return SOURCE_PIECE;
}

static void live_close(struct source *source)
{
	struct live_source *live = (struct live_source *)source;

	frame_reader_free(&live->reader);
	free(live);
}

static struct source *new_source(struct capture *capture, struct session *only, const char *name)
{
	static const struct source_methods methods = {.next = live_next, .close = live_close};
	struct live_source *live = NEW(struct live_source);

	live->source =
		(struct source){.methods = &methods, .name = name, .format = "live", .live = true};
	live->capture = capture;
	live->only = only;
	return &live->source;
}

struct source *live_source_new(struct capture *capture)
{
	return new_source(capture, NULL,
			  capture->sessions.count == 1 ? capture->sessions.items[0]->name : "live");
}

struct source *session_source_new(struct session *session)
{
	return new_source(session->capture, session, session->name);
}
