/* Packets, and the tracks, names and stacks that they refer to by number. */
#pragma once

#include "host/analyses/analysis.h"
#include "host/base/protobuf.h"
#include "host/exports/perfetto/trace.pb.h"

/* Packets that share interned data. */
struct sequence {
	uint32_t id, machine;
	struct interner event_names, argument_names, function_names, modules, frames;
	struct map stacks; /* the sequence's own number for each stack id */
};

struct writer {
	struct analysis *analysis;
	struct buffer *out;
	struct buffer text, printable; /* scratch */
	VECTOR(uint64_t) frame_ids;
	struct map targets; /* struct target_tracks, by target index */
	uint32_t sequence_count;
	uint64_t track_count;
	struct interner track_keys; /* of tracks that are not a thread's */
	VECTOR(uint64_t) keyed_tracks;
};

/*
 * nanopb encodes what is written once. The packet of each event is put together field by field
 * with these, several times as fast.
 */
static inline void put_number(struct buffer *out, uint32_t tag, uint64_t value)
{
	varint_add(out, tag << 3 | PB_WT_VARINT);
	varint_add(out, value);
}

/* Returns where the contents start, for end_field. */
static inline size_t begin_field(struct buffer *out, uint32_t tag)
{
	varint_add(out, tag << 3 | PB_WT_STRING);
	buffer_add_char(out, 0);
	return out->size;
}

void end_long_field(struct buffer *out, size_t start);

static inline void end_field(struct buffer *out, size_t start)
{
	if (out->size - start < 0x80)
		out->data[start - 1] = (char)(out->size - start);
	else
		end_long_field(out, start);
}

/* Made printable, since a string must be UTF-8. */
void put_text(struct buffer *out, uint32_t tag, struct bytes text);
void writer_free(struct writer *writer);
/* Valid until the next call. */
char *writer_printable(struct writer *writer, const char *text);

/* Close it with end_field. */
static inline size_t begin_packet(struct buffer *out, const struct sequence *sequence)
{
	size_t start = begin_field(out, perfetto_Trace_packet_tag);

	put_number(out, perfetto_TracePacket_trusted_packet_sequence_id_tag, sequence->id);
	put_number(out, perfetto_TracePacket_sequence_flags_tag,
		   perfetto_SequenceFlags_SEQUENCE_NEEDS_STATE);
	if (sequence->machine)
		put_number(out, perfetto_TracePacket_machine_id_tag, sequence->machine);
	return start;
}

/* A packet that holds this one message. */
void write_message(struct writer *writer, const struct sequence *sequence, uint32_t tag,
		   const pb_msgdesc_t *type, const void *message);

/* sampled_event is NULL unless the sequence is for its samples. */
struct sequence *sequence_new(struct writer *writer, const struct target *target,
			      const char *sampled_event);
void sequence_free(void *pointer);

/* These write a packet on first use, so call them outside any other. */
uint64_t event_name_id(struct writer *writer, struct sequence *sequence, const char *name);
uint64_t argument_name_id(struct writer *writer, struct sequence *sequence, const char *name);
uint64_t stack_id(struct writer *writer, struct sequence *sequence, struct stack stack);
