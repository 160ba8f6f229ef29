#include "host/exports/perfetto/writer.h"

#include "host/base/protobuf.h"
#include "host/base/text.h"

#include <inttypes.h>

void end_long_field(struct buffer *out, size_t start)
{
	size_t size = out->size - start, more = (size_t)(63 - __builtin_clzll(size)) / 7;

	buffer_room(out, more + 10);
	memmove(out->data + start + more, out->data + start, size);
	out->size = start - 1;
	varint_add(out, size);
	out->size += size;
}

void put_text(struct buffer *out, uint32_t tag, struct bytes text)
{
	size_t start = begin_field(out, tag);

	text_add_printable(out, (const char *)text.data, text.size);
	end_field(out, start);
}

char *writer_printable(struct writer *writer, const char *text)
{
	writer->printable.size = 0;
	text_add_printable_string(&writer->printable, text);
	return buffer_text(&writer->printable);
}

void write_message(struct writer *writer, const struct sequence *sequence, uint32_t tag,
		   const pb_msgdesc_t *type, const void *message)
{
	size_t packet = begin_packet(writer->out, sequence);

	protobuf_add_message(writer->out, tag, type, message);
	end_field(writer->out, packet);
}

struct sequence *sequence_new(struct writer *writer, const struct target *target,
			      const char *sampled_event)
{
	struct sequence *sequence = NEW(struct sequence);
	struct buffer *out = writer->out;
	size_t packet = begin_field(out, perfetto_Trace_packet_tag);

	sequence->id = ++writer->sequence_count;
	sequence->machine = target->index;
	put_number(out, perfetto_TracePacket_trusted_packet_sequence_id_tag, sequence->id);
	put_number(out, perfetto_TracePacket_sequence_flags_tag,
		   perfetto_SequenceFlags_SEQUENCE_CLEARED);
	if (sequence->machine)
		put_number(out, perfetto_TracePacket_machine_id_tag, sequence->machine);
	if (sampled_event) {
		perfetto_TracePacketDefaults defaults = {
			.perf_sample_defaults.timebase.name =
				writer_printable(writer, sampled_event)};

		protobuf_add_message(out, perfetto_TracePacket_trace_packet_defaults_tag,
				     perfetto_TracePacketDefaults_fields, &defaults);
	}
	end_field(out, packet);
	return sequence;
}

void sequence_free(void *pointer)
{
	struct sequence *sequence = pointer;

	interner_free(&sequence->event_names);
	interner_free(&sequence->argument_names);
	interner_free(&sequence->function_names);
	interner_free(&sequence->modules);
	interner_free(&sequence->frames);
	map_free(&sequence->stacks, NULL);
	free(sequence);
}

static void write_interned(struct writer *writer, const struct sequence *sequence, uint32_t tag,
			   const pb_msgdesc_t *type, const void *message)
{
	size_t packet = begin_packet(writer->out, sequence);
	size_t data = begin_field(writer->out, perfetto_TracePacket_interned_data_tag);

	protobuf_add_message(writer->out, tag, type, message);
	end_field(writer->out, data);
	end_field(writer->out, packet);
}

static void write_string(struct writer *writer, const struct sequence *sequence, uint32_t tag,
			 uint64_t id, const char *text)
{
	write_interned(writer, sequence, tag, perfetto_InternedString_fields,
		       &(perfetto_InternedString){id, writer_printable(writer, text)});
}

static uint64_t string_id(struct writer *writer, const struct sequence *sequence,
			  struct interner *interner, uint32_t tag, const char *text)
{
	uint64_t id;

	if (intern_number(interner, text, strlen(text), &id))
		write_string(writer, sequence, tag, id, text);
	return id;
}

uint64_t event_name_id(struct writer *writer, struct sequence *sequence, const char *name)
{
	return string_id(writer, sequence, &sequence->event_names,
			 perfetto_InternedData_event_names_tag, name);
}

uint64_t argument_name_id(struct writer *writer, struct sequence *sequence, const char *name)
{
	return string_id(writer, sequence, &sequence->argument_names,
			 perfetto_InternedData_debug_annotation_names_tag, name);
}

/* Perfetto puts a slash before each part of a path. The frames are named, so need no build-id. */
static uint64_t module_id(struct writer *writer, struct sequence *sequence, const char *path)
{
	uint64_t id;

	if (!intern_number(&sequence->modules, path, strlen(path), &id))
		return id;
	if (id == 1)
		write_string(writer, sequence, perfetto_InternedData_build_ids_tag, 1, "");
	write_string(writer, sequence, perfetto_InternedData_mapping_paths_tag, id,
		     path + (path[0] == '/'));
	write_interned(writer, sequence, perfetto_InternedData_mappings_tag,
		       perfetto_Mapping_fields,
		       &(perfetto_Mapping){.iid = id, .build_id = 1, .path_string_ids = id});
	return id;
}

static uint64_t frame_id(struct writer *writer, struct sequence *sequence,
			 const struct stack_frame *frame)
{
	perfetto_Frame message = {.rel_pc = frame->address};

	if (!intern_number(&sequence->frames, &frame->id, sizeof(frame->id), &message.iid))
		return message.iid;
	AUTO_FREE char *address = format_text("0x%" PRIx64, frame->address);

	message.function_name_id =
		string_id(writer, sequence, &sequence->function_names,
			  perfetto_InternedData_function_names_tag, frame->function ?: address);
	message.mapping_id = module_id(writer, sequence, frame->module ?: "[unknown]");
	write_interned(writer, sequence, perfetto_InternedData_frames_tag, perfetto_Frame_fields,
		       &message);
	return message.iid;
}

/* Not through nanopb, which packs a repeated number: Perfetto reads these only one by one. */
static void write_callstack(struct writer *writer, const struct sequence *sequence, uint64_t id)
{
	struct buffer *out = writer->out;
	size_t packet = begin_packet(out, sequence);
	size_t data = begin_field(out, perfetto_TracePacket_interned_data_tag);
	size_t callstack = begin_field(out, perfetto_InternedData_callstacks_tag);

	put_number(out, perfetto_Callstack_iid_tag, id);
	vector_for_each(frame, &writer->frame_ids)
		put_number(out, perfetto_Callstack_frame_ids_tag, *frame);
	end_field(out, callstack);
	end_field(out, data);
	end_field(out, packet);
}

uint64_t stack_id(struct writer *writer, struct sequence *sequence, struct stack stack)
{
	stack = unwinder_intern(writer->analysis->unwinder, stack);
	uintptr_t id = (uintptr_t)map_get(&sequence->stacks, stack.id);

	if (id)
		return id;
	id = sequence->stacks.count + 1;
	map_put(&sequence->stacks, stack.id, (void *)id);
	writer->frame_ids.count = 0;
	for (size_t i = stack.count; i--;)
		vector_push(&writer->frame_ids, frame_id(writer, sequence, stack.frames[i]));
	write_callstack(writer, sequence, id);
	return id;
}

void writer_free(struct writer *writer)
{
	buffer_free(&writer->text);
	buffer_free(&writer->printable);
	vector_free(&writer->frame_ids);
	interner_free(&writer->track_keys);
	vector_free(&writer->keyed_tracks);
}
