/* Tells a trace.dat file as a recording: its description, then its pages in order of time. */
#include "common/cpuset.h"
#include "host/layouts/trace_clock.h"
#include "host/sources/tracedat/lane.h"

#include <stdio.h>

/* Covers any difference between this reader's clock arithmetic and the model's. */
#define NARROWING_MARGIN MILLISECOND

struct tracedat_source {
	struct source source;
	struct tracedat file;
	struct lane *lanes; /* a heap, earliest first */
	size_t lane_count;
	struct block *given; /* behind the last piece */
	bool target_given;
	size_t instances_given, samples_given, stats_given;
	uint64_t first_time, last_time, mark, to;
	tw_Message message;
};

static void sift_down(struct tracedat_source *reader, size_t at)
{
	struct lane *lanes = reader->lanes, moved = lanes[at];

	for (size_t child; (child = 2 * at + 1) < reader->lane_count; at = child) {
		child +=
			child + 1 < reader->lane_count && lanes[child + 1].time < lanes[child].time;
		if (lanes[child].time >= moved.time)
			break;
		lanes[at] = lanes[child];
	}
	lanes[at] = moved;
}

static void order_lanes(struct tracedat_source *reader)
{
	size_t kept = 0;

	for (size_t i = 0; i < reader->lane_count; i++)
		if (reader->lanes[i].pages.size)
			reader->lanes[kept++] = reader->lanes[i];
	reader->lane_count = kept;
	for (size_t i = kept / 2; i--;)
		sift_down(reader, i);
}

static void describe_target(const struct tracedat *file, tw_Target *target)
{
	struct cpuset with_data = {0};

	*target = (tw_Target){.big_endian = file->tracing.big_endian,
			      .long_size = file->tracing.layout.long_size,
			      .page_size = file->tracing.page_size};
	if (file->uname)
		sscanf(file->uname, "%*s %65s %65s %65s", target->hostname, target->kernel,
		       target->machine);
	if (strcmp(target->hostname, "(none)") == 0)
		target->hostname[0] = '\0';
	snprintf(target->possible_cpus, sizeof(target->possible_cpus), "0-%u",
		 MAX(file->cpu_count, 1) - 1);
	vector_for_each(extent, &file->extents)
		cpuset_add(&with_data, extent->cpu);
	if (!cpuset_format(&with_data, target->online_cpus, sizeof(target->online_cpus)))
		COPY_TEXT(target->online_cpus, target->possible_cpus);
}

/* Empty for an instance without events, whose clock must not count against the others'. */
static const char *clock_of(const struct tracedat *file, size_t instance)
{
	vector_for_each(extent, &file->extents) {
		if (extent->instance == instance)
			return file->clock.multiplier ? "tsc2nsec"
						      : file->instances.items[instance].clock;
	}
	return "";
}

static bool next_description(struct tracedat_source *reader, struct piece *piece)
{
	struct tracedat *file = &reader->file;
	tw_Message *message = &reader->message;

	if (!reader->target_given) {
		reader->target_given = true;
		message->which_body = tw_Message_target_tag;
		describe_target(file, &message->target);
	} else if (reader->instances_given < file->instances.count) {
		const struct instance *instance = &file->instances.items[reader->instances_given];

		message->which_body = tw_Message_buffer_tag;
		message->buffer = (tw_Buffer){.index = (uint32_t)reader->instances_given++,
					      .sub_buffer_size = instance->page_size};
		COPY_TEXT(message->buffer.name, instance->name);
		COPY_TEXT(message->buffer.clock, clock_of(file, message->buffer.index));
	} else if (tracedat_clock_sample(&file->clock, reader->first_time, reader->samples_given,
					 &message->clock_sample)) {
		message->which_body = tw_Message_clock_sample_tag;
		reader->samples_given++;
	} else {
		return tracing_data_next(&file->tracing, message, &piece->bytes);
	}
	return true;
}

/* Nothing that is still to come is earlier than the earliest lane's next page. */
static bool next_mark(struct tracedat_source *reader)
{
	uint64_t time = reader->lanes[0].time;

	if (time <= reader->mark + 1)
		return false;
	reader->message.which_body = tw_Message_mark_tag;
	reader->message.mark.time = reader->mark = time - 1;
	return true;
}

static void note_last_time(struct tracedat_source *reader, const struct piece *piece)
{
	size_t start = (piece->bytes.size - 1) / piece->page_size * piece->page_size;
	struct bytes page = {piece->bytes.data + start, piece->bytes.size - start}, event;
	const struct tracing_data *tracing = &reader->file.tracing;
	struct page_walker walker;

	page_open(&walker, page, tracing->big_endian, tracing->layout.long_size);
	while (page_next(&walker, &event))
		reader->last_time = MAX(reader->last_time, walker.time);
}

static void next_pages(struct tracedat_source *reader, struct piece *piece)
{
	struct lane *lane = &reader->lanes[0];
	const uint8_t *before = lane->rest.at;

	reader->given = TAKE(lane->block);
	*piece = (struct piece){.kind = PIECE_PAGES,
				.bytes = lane->pages,
				.block = reader->given,
				.buffer = lane->extent->instance,
				.cpu = lane->extent->cpu,
				.page_size = lane->page_size};
	lane_advance(lane, &reader->file);
	reader->source.position += (uint64_t)(lane->rest.at - before);
	if (!lane->pages.size) {
		note_last_time(reader, piece);
		*lane = reader->lanes[--reader->lane_count];
	}
	sift_down(reader, 0);
}

/* Events that a full buffer refused leave no flag in a page. They were the latest. */
static bool next_loss(struct tracedat_source *reader)
{
	while (reader->stats_given < reader->file.stats.count) {
		const struct cpu_stats *stats = &reader->file.stats.items[reader->stats_given++];

		if (!stats->dropped)
			continue;
		reader->message.which_body = tw_Message_loss_tag;
		reader->message.loss = (tw_Loss){.cause = tw_Loss_Cause_FTRACE_DROPPED,
						 .time = MAX(reader->last_time, reader->mark) + 1,
						 .cpu = stats->cpu,
						 .count = stats->dropped};
		return true;
	}
	return false;
}

static enum source_status next(struct source *source, struct piece *piece, struct error *error)
{
	struct tracedat_source *reader = (struct tracedat_source *)source;
	struct tracedat *file = &reader->file;

	block_release(TAKE(reader->given));
	*piece = (struct piece){.kind = PIECE_MESSAGE, .message = &reader->message};
	if (next_description(reader, piece))
		return SOURCE_PIECE;
	if (!reader->lane_count) {
		if (next_loss(reader))
			return SOURCE_PIECE;
	} else if (tracedat_clock_convert(&file->clock, reader->lanes[0].time) <= reader->to) {
		if (!next_mark(reader))
			next_pages(reader, piece);
		return SOURCE_PIECE;
	}
	if (!file->damaged)
		return SOURCE_END;
	*error = file->damage;
	return SOURCE_FAILED;
}

static void narrow(struct source *source, uint64_t from, uint64_t to)
{
	struct tracedat_source *reader = (struct tracedat_source *)source;

	/* Only the model turns ticks into the nanoseconds that these times are. */
	for (size_t i = 0; i < reader->file.instances.count; i++) {
		if (trace_clock_rate(clock_of(&reader->file, i)) != SECOND)
			return;
	}
	reader->to = to + MIN(NARROWING_MARGIN, UINT64_MAX - to);
	for (size_t i = 0; i < reader->lane_count; i++)
		lane_skip_to(&reader->lanes[i], &reader->file, from - MIN(from, NARROWING_MARGIN));
	order_lanes(reader);
}

static void close_reader(struct source *source)
{
	struct tracedat_source *reader = (struct tracedat_source *)source;

	for (size_t i = 0; i < reader->lane_count; i++)
		block_release(reader->lanes[i].block);
	block_release(reader->given);
	free(reader->lanes);
	tracedat_free(&reader->file);
	free(reader);
}

static void open_lanes(struct tracedat_source *reader)
{
	struct tracedat *file = &reader->file;

	reader->source.position = reader->source.size = file->file.size;
	reader->lanes = allocate(file->extents.count + 1, sizeof(struct lane));
	vector_for_each(extent, &file->extents) {
		struct lane *lane = &reader->lanes[reader->lane_count++];

		lane_open(lane, file, extent);
		reader->source.position -= cursor_left(&lane->rest);
		if (lane->time && (!reader->first_time || lane->time < reader->first_time))
			reader->first_time = lane->time;
	}
	order_lanes(reader);
}

struct source *tracedat_open(const char *name, struct bytes file, struct error *error)
{
	static const struct source_methods methods = {
		.next = next, .narrow = narrow, .close = close_reader};
	struct tracedat_source *reader = NEW(struct tracedat_source);
	struct tracedat *layout = &reader->file;

	reader->source = (struct source){.methods = &methods, .name = name, .format = "trace.dat"};
	reader->to = UINT64_MAX;
	layout->name = name;
	layout->file = file;
	if (!tracedat_read_layout(layout, error)) {
		close_reader(&reader->source);
		return NULL;
	}
	tracing_data_add_file(&layout->tracing, tw_KernelFile_Kind_CPU_STATS,
			      buffer_bytes(&layout->stats_text));
	open_lanes(reader);
	if (reader->first_time)
		reader->source.start_time =
			tracedat_clock_convert(&layout->clock, reader->first_time);
	return &reader->source;
}
