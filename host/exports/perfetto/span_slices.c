#include "host/exports/perfetto/span_slices.h"

#include "host/analyses/spans/spans.h"

/* Slices of one track must nest, so spans that overlap get a track each. These are their ends. */
typedef VECTOR(uint64_t) lane_ends;

static uint64_t lane_track(struct writer *writer, struct target_tracks *tracks,
			   const struct span *span, unsigned lane)
{
	const char *kind = span_kind_names[span->kind];

	if (span->owner == SPAN_OF_NOBODY)
		return child_track(writer, tracks, span->name, -1, 0, lane);
	if (span->owner == SPAN_OF_CPU)
		return child_track(writer, tracks, kind, span->cpu, 0, lane);
	/* By its name at the end, as an exec changes it and the track keeps the last one given. */
	uint64_t task =
		task_track(writer, tracks, span->pid, span->tid, span->cpu, span->end->comm);

	return child_track(writer, tracks, kind, -1, task, lane);
}

/* Spans come in the order of their ends. */
static unsigned choose_lane(struct span_slices *slices, uint64_t first, const struct span *span)
{
	lane_ends *ends = map_get(&slices->lanes, first);
	unsigned lane = 0;

	if (!ends) {
		ends = NEW(lane_ends);
		map_put(&slices->lanes, first, ends);
	}
	while (lane < ends->count && ends->items[lane] > span->time)
		lane++;
	*vector_slot(ends, lane) = span->time + span->duration;
	return lane;
}

static void draw(void *context, const struct span *span)
{
	struct span_slices *slices = context;
	struct writer *writer = slices->writer;

	if (span->outcome != SPAN_PAIRED || !span->selected)
		return;
	struct target_tracks *tracks = tracks_of(writer, span->target);
	uint64_t track = lane_track(writer, tracks, span, 0);
	unsigned lane = span->owner == SPAN_OF_THREAD ? 0 : choose_lane(slices, track, span);

	if (lane)
		track = lane_track(writer, tracks, span, lane);
	begin_slice(writer, tracks, span->time, track, span->name);
	end_slice(writer, tracks, span->time + span->duration, track);
}

void span_slices_attach(struct span_slices *slices)
{
	static const struct span_options options = {
		.kinds = 1U << SPAN_SYSCALL | 1U << SPAN_BLOCK | 1U << SPAN_WORKQUEUE |
			 1U << SPAN_TIMER | 1U << SPAN_FUNCTION,
		.no_graph = true,
		.both_selected = true,
	};

	spans_listen(spans_attach(slices->writer->analysis, &options),
		     (struct span_listener){.ended = draw, .context = slices});
}

static void free_ends(void *pointer)
{
	vector_free((lane_ends *)pointer);
	free(pointer);
}

void span_slices_free(struct span_slices *slices)
{
	map_free(&slices->lanes, free_ends);
}
