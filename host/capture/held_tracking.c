#include "host/capture/held_tracking.h"

#include "host/layouts/messages.h"

enum {
	WORTH_PRUNING = 64 << 10
};

static void prune(struct held_tracking *held, uint64_t reach)
{
	AUTO(buffer_free) struct buffer plain = {0}, kept = {0}, compressed = {0};
	struct census *census = &held->census;
	struct frame_queue all = held->frames;
	struct frame frame;

	held->frames = (struct frame_queue){0};
	census_mark_needed(census, census->latest - MIN(census->latest, reach));
	while (frame_queue_take(&all, &frame)) {
		kept.size = 0;
		census_keep_needed(census, frame_contents(&frame, &plain), &kept);
		if (!kept.size)
			continue;
		frame = frame_of(FRAME_TRACKING, buffer_bytes(&kept), &compressed);
		frame_queue_add(&held->frames, &frame);
	}
	census_forget_unneeded(census);
	buffer_free(&all.bytes);
	held->pruned_size = frame_queue_size(&held->frames);
}

void held_tracking_add(struct held_tracking *held, const struct frame *frame, uint64_t reach)
{
	AUTO(buffer_free) struct buffer plain = {0};

	census_count(&held->census, frame_contents(frame, &plain));
	frame_queue_add(&held->frames, frame);
	if (frame_queue_size(&held->frames) >= held->pruned_size * 3 / 2 + WORTH_PRUNING)
		prune(held, reach);
}

/* What is taken cannot be dropped, so the census starts again. */
bool held_tracking_take(struct held_tracking *held, struct frame *frame)
{
	census_free(&held->census);
	held->pruned_size = 0;
	return frame_queue_take(&held->frames, frame);
}

void held_tracking_free(struct held_tracking *held)
{
	census_free(&held->census);
	buffer_free(&held->frames.bytes);
}
