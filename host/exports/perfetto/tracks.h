/* One target, and its tracks. */
#pragma once

#include "host/exports/perfetto/writer.h"

struct target_tracks {
	const struct target *target;
	struct sequence *sequence;
	char *label;	    /* added to track names where there are several machines */
	struct map threads; /* struct thread_track */
	struct map bundles; /* by CPU: struct bundle */
};

struct target_tracks *tracks_of(struct writer *writer, const struct target *target);
void tracks_free(void *pointer);

/* Each describes the track on first use, so call it outside any packet. */
uint64_t task_track(struct writer *writer, struct target_tracks *tracks, int pid, int tid, int cpu,
		    const char *comm);
/* Of one CPU or, with -1, of the machine. */
uint64_t named_track(struct writer *writer, struct target_tracks *tracks, const char *name,
		     int cpu);
/* The same under another track, unless that is 0. Each lane is a track with the same name. */
uint64_t child_track(struct writer *writer, struct target_tracks *tracks, const char *name, int cpu,
		     uint64_t parent, unsigned lane);
/* Under a task's track, unless that is 0. */
uint64_t counter_track(struct writer *writer, struct target_tracks *tracks, const char *name,
		       int cpu, uint64_t task);

void begin_slice(struct writer *writer, struct target_tracks *tracks, uint64_t time, uint64_t track,
		 const char *name);
void end_slice(struct writer *writer, const struct target_tracks *tracks, uint64_t time,
	       uint64_t track);

/* An open TrackEvent, which takes further fields until end_event. */
struct open_event {
	size_t packet, event;
};

static inline struct open_event begin_event(struct buffer *out, const struct target_tracks *tracks,
					    uint64_t time, uint64_t track,
					    perfetto_TrackEvent_Type type)
{
	struct open_event open = {.packet = begin_packet(out, tracks->sequence)};

	put_number(out, perfetto_TracePacket_timestamp_tag, time);
	open.event = begin_field(out, perfetto_TracePacket_track_event_tag);
	put_number(out, perfetto_TrackEvent_type_tag, type);
	put_number(out, perfetto_TrackEvent_track_uuid_tag, track);
	return open;
}

static inline void end_event(struct buffer *out, struct open_event open)
{
	end_field(out, open.event);
	end_field(out, open.packet);
}

/* value_tag says which kind of number. */
static inline void put_number_argument(struct buffer *out, uint64_t name, uint32_t value_tag,
				       uint64_t value)
{
	size_t start = begin_field(out, perfetto_TrackEvent_debug_annotations_tag);

	put_number(out, perfetto_DebugAnnotation_name_iid_tag, name);
	put_number(out, value_tag, value);
	end_field(out, start);
}

static inline void put_text_argument(struct buffer *out, uint64_t name, struct bytes text)
{
	size_t start = begin_field(out, perfetto_TrackEvent_debug_annotations_tag);

	put_number(out, perfetto_DebugAnnotation_name_iid_tag, name);
	put_text(out, perfetto_DebugAnnotation_string_value_tag, text);
	end_field(out, start);
}
