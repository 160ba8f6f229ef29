#include "host/capture/live_source.h"

#include "host/base/text.h"
#include "host/capture/frame_spool.h"
#include "host/sources/frame_reader.h"

/* The latest mark of a healthy target is at most half a second old. */
#define LAG_WHEN_BEHIND (1500 * MILLISECOND)
#define LAG_WHEN_CAUGHT_UP SECOND
/* Lag that a slow reader causes does not count, so a target must also have been waited for. */
#define PATIENCE (500 * MILLISECOND)

/* One target's part of the stream. */
struct lane {
	struct frame_spool frames;
	uint64_t mark;	 /* the last that was read, on the target's clock */
	uint64_t waited; /* for its frames, while it lagged */
	bool behind;
};

struct live_source {
	struct source source;
	struct frame_reader reader;
	struct capture *capture;
	struct session *only;	   /* NULL: all of the capture's */
	VECTOR(struct lane) lanes; /* by the session's number */
	bool just_idled;
	bool just_described; /* the frame at hand is the last that describes its target */
};

static void load(struct live_source *live, struct frame *frame, unsigned target)
{
	frame->target = (uint16_t)target;
	live->source.position += frame_size(frame);
	frame_reader_load(&live->reader, frame, false);
}

static enum source_status session_next(struct source *source, struct piece *piece,
				       struct error *error)
{
	struct live_source *live = (struct live_source *)source;
	struct frame frame;

	(void)error;
	while (!frame_reader_next(&live->reader, piece)) {
		if (!feed_next(&live->only->feed, &frame))
			return live->only->state == SESSION_ENDED ? SOURCE_END : SOURCE_IDLE;
		load(live, &frame, 0);
	}
	return SOURCE_PIECE;
}

/* How old the lane's mark is. */
static int64_t lag_of(const struct lane *lane, uint64_t now)
{
	const struct session *session = lane->frames.session;
	const struct clock_reading *reading = &session->clock.meter.kept;
	uint64_t offset = reading->target_time
				  ? reading->host_time - reading->target_time
				  : session->run.start_time - session->run.started.time;

	return (int64_t)(now - (lane->mark + offset));
}

/* While a file is on its way, the reader holds a record back, and could take no others. */
static bool has_frame_ready(const struct lane *lane)
{
	return !frame_spool_is_empty(&lane->frames) &&
	       !transfers_are_pending(&lane->frames.session->transfers);
}

static bool has_more(const struct lane *lane)
{
	const struct session *session = lane->frames.session;

	return session->state == SESSION_RECORDING || !frame_spool_is_empty(&lane->frames) ||
	       transfers_are_pending(&session->transfers);
}

/*
 * Every target is described before any data comes. Then the one with the oldest mark is read, so
 * that the others' data waits here, compressed, and not in the merge. NULL if none has more.
 */
static struct lane *choose_lane(struct live_source *live)
{
	uint64_t now = clock_now();
	struct lane *oldest = NULL;

	vector_for_each(lane, &live->lanes) {
		if (frame_queue_size(&lane->frames.session->feed.described))
			return lane;
		if ((lane->behind ? has_frame_ready(lane) : has_more(lane)) &&
		    (!oldest || lag_of(lane, now) > lag_of(oldest, now)))
			oldest = lane;
	}
	return oldest;
}

static bool load_frame(struct live_source *live)
{
	struct lane *lane = choose_lane(live);
	struct frame frame;

	if (!lane)
		return false;
	const struct frame_queue *described = &lane->frames.session->feed.described;
	bool describes = frame_queue_size(described);

	if ((!describes && !has_frame_ready(lane)) || !frame_spool_take(&lane->frames, &frame))
		return false;
	live->just_described = describes && !frame_queue_size(described);
	load(live, &frame, (unsigned)lane->frames.session->feed.number);
	return true;
}

/* Makes a piece if a target has fallen behind or caught up. */
static bool report_lag_change(struct live_source *live, struct piece *piece)
{
	uint64_t now = clock_now();

	vector_for_each(lane, &live->lanes) {
		const struct session *session = lane->frames.session;

		if (lag_of(lane, now) < (int64_t)LAG_WHEN_CAUGHT_UP)
			lane->waited = 0;
		if (lane->behind == (lane->waited >= PATIENCE))
			continue;
		lane->behind = !lane->behind;
		if (!session->run.restoring && session->state == SESSION_RECORDING)
			warn_user(lane->behind ? "%s is behind; its records will come late"
					       : "%s has caught up",
				  session->name);
		*piece = (struct piece){.kind = lane->behind ? PIECE_BEHIND : PIECE_CAUGHT_UP,
					.target = (unsigned)session->feed.number};
		return true;
	}
	return false;
}

static void relieve_memory(void *context)
{
	struct live_source *live = context;

	vector_for_each(lane, &live->lanes)
		frame_spool_relieve(&lane->frames);
}

static size_t count_fetching(const struct live_source *live)
{
	size_t count = 0;

	vector_for_each(lane, &live->lanes)
		count += transfers_are_pending(&lane->frames.session->transfers);
	return count;
}

/* False if the reader must first look at a record that it holds. */
static bool wait_for_frames(struct live_source *live)
{
	size_t fetching = count_fetching(live);
	uint64_t start = clock_now();

	capture_wait(live->capture);
	uint64_t took = MIN(clock_now() - start, CAPTURE_TICK_MS * MILLISECOND);

	/* Targets that fail together are waited for together. */
	vector_for_each(lane, &live->lanes)
		if (live->lanes.count > 1 && has_more(lane) && !has_frame_ready(lane) &&
		    lag_of(lane, start) > (int64_t)LAG_WHEN_BEHIND)
			lane->waited += took;
	return count_fetching(live) == fetching;
}

static enum source_status live_next(struct source *source, struct piece *piece, struct error *error)
{
	struct live_source *live = (struct live_source *)source;

	(void)error;
	while (!frame_reader_next(&live->reader, piece)) {
		/* A record that the reader holds may have waited for those symbols. */
		if (live->just_described) {
			live->just_described = false;
			return SOURCE_IDLE;
		}
		if (report_lag_change(live, piece))
			return SOURCE_PIECE;
		if (load_frame(live))
			continue;
		if (!capture_is_running(live->capture) && !count_fetching(live))
			return SOURCE_END;
		/* The reader shows what it has before each wait. */
		live->just_idled = !live->just_idled;
		if (live->just_idled || !wait_for_frames(live))
			return SOURCE_IDLE;
	}
	live->lanes.items[piece->target].mark = live->reader.target->mark;
	return SOURCE_PIECE;
}

static void live_close(struct source *source)
{
	struct live_source *live = (struct live_source *)source;

	if (live->capture)
		live->capture->while_waiting = NULL;
	vector_for_each(lane, &live->lanes)
		frame_spool_free(&lane->frames);
	vector_free(&live->lanes);
	frame_reader_free(&live->reader);
	free(live);
}

static struct live_source *new_source(const struct source_methods *methods, const char *name)
{
	struct live_source *live = NEW(struct live_source);

	live->source =
		(struct source){.methods = methods, .name = name, .format = "live", .live = true};
	return live;
}

struct source *live_source_new(struct capture *capture)
{
	static const struct source_methods methods = {.next = live_next, .close = live_close};
	struct live_source *live = new_source(
		&methods, capture->sessions.count == 1 ? capture->sessions.items[0]->name : "live");

	live->capture = capture;
	vector_for_each(session, &capture->sessions)
		if ((*session)->feed.number >= 0)
			vector_push(&live->lanes, (struct lane){.frames = {*session, .fd = -1}});
	capture->while_waiting = relieve_memory;
	capture->reader = live;
	return &live->source;
}

struct source *session_source_new(struct session *session)
{
	static const struct source_methods methods = {.next = session_next, .close = live_close};
	struct live_source *live = new_source(&methods, session->name);

	live->only = session;
	return &live->source;
}
