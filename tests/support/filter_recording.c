/*
 * Copies a recording of one target, made with --keep-stack-data, from stdin to stdout with the
 * agent's stack filter applied. Tests can then unwind the very same samples both ways.
 */
#include <stdio.h>

#include "agent/arch/arch.h"
#include "common/sample_pack.h"
#include "common/second_dump.h"
#include "common/stack_filter.h"
#include "host/base/map.h"
#include "host/layouts/messages.h"

static tw_Target target;
static struct code_set code;
static struct code_span goroutine;
static VECTOR(tw_PerfAttr) attrs;
static struct map events_by_id; /* an index of attrs, plus 1 */
static struct sample_packer *unpacker, *packer;

static void note_messages(struct cursor payload)
{
	tw_Message message;
	struct bytes data;

	while (cursor_left(&payload) && message_read(&payload, &message, &data)) {
		struct cursor ids = cursor_over(data, LITTLE_ENDIAN_ORDER);

		if (message.which_body == tw_Message_target_tag) {
			target = message.target;
			unpacker = sample_packer_new(target.big_endian);
			packer = sample_packer_new(target.big_endian);
		}
		if (message.which_body == tw_Message_perf_event_tag)
			*vector_slot(&attrs, message.perf_event.index) = message.perf_event.attr;
		if (message.which_body == tw_Message_map_tag)
			code_set_add(&code, message.map.start, message.map.end);
		while (message.which_body == tw_Message_perf_ids_tag && cursor_left(&ids))
			map_put(&events_by_id, cursor_u64(&ids),
				(void *)((uintptr_t)message.perf_ids.index + 1));
	}
}

static void note_maps(struct cursor payload)
{
	struct perf_record record;
	struct perf_mmap map;

	for (struct chunk chunk; cursor_left(&payload) && chunk_read(&payload, &chunk);) {
		for (struct cursor records = cursor_over(chunk.bytes, target.big_endian);
		     perf_record_next(&records, &record);) {
			if (record.type == PERF_RECORD_MMAP2 && perf_mmap_parse(&record, &map))
				code_set_add(&code, map.start, map.start + map.size);
		}
	}
}

static void add_filtered(struct buffer *out, struct bytes bytes)
{
	static _Alignas(uint64_t) uint8_t copy[PERF_RECORD_MAX_SIZE];
	struct perf_record record = perf_record_over(bytes, target.big_endian);
	struct user_registers registers = arch_user_registers(target.machine);
	uintptr_t event =
		(uintptr_t)map_get(&events_by_id, load_u64(record.body.data, target.big_endian));
	struct sample_shape shape = {0};
	struct perf_sample sample;

	if (record.type == PERF_RECORD_SAMPLE && event &&
	    perf_sample_parse(&record, &attrs.items[event - 1], &sample)) {
		const tw_PerfAttr *attr = &attrs.items[event - 1];

		shape = sample_shape_of(&record, &sample,
					is_second_dump(attr) ? 0 : registers.stack_pointer);
		memset(copy, 0, bytes.size);
		filter_sample(
			&(struct stack_filter){
				.goroutine = goroutine,
				.code = &code,
				.stack_pointer = shape.stack_pointer,
				.counts = registers.counts,
				.big_endian = target.big_endian,
				.is_32_bit = sample.register_abi == PERF_SAMPLE_REGS_ABI_32,
				.signs_pointers = starts_with(target.machine, "aarch64")},
			bytes, &sample, copy);
		goroutine = goroutine_told_by(attr, &sample, target.big_endian);
		bytes.data = copy;
	}
	uint8_t *room = (uint8_t *)buffer_room(out, packed_size_limit(bytes.size));

	out->size += sample_pack(packer, bytes, &shape, room);
}

static void add_filtered_chunks(struct buffer *out, struct cursor payload)
{
	static _Alignas(uint64_t) uint8_t record[PERF_RECORD_MAX_SIZE];

	for (struct chunk chunk; cursor_left(&payload) && chunk_read(&payload, &chunk);) {
		struct cursor packed = cursor_over(chunk.bytes, LITTLE_ENDIAN_ORDER);
		size_t header = out->size;

		buffer_fill(out, 0, CHUNK_HEADER_SIZE);
		for (size_t size;
		     cursor_left(&packed) && (size = sample_unpack(unpacker, &packed, record));)
			add_filtered(out, (struct bytes){record, size});
		chunk.bytes.size = out->size - header - CHUNK_HEADER_SIZE;
		chunk_write_header((uint8_t *)out->data + header, &chunk);
	}
}

int main(void)
{
	static struct buffer in, out, scratch, samples;
	struct frame frame;

	for (size_t got; (got = fread(buffer_room(&in, MIB), 1, MIB, stdin));)
		in.size += got;
	struct cursor file = cursor_over(buffer_bytes(&in), LITTLE_ENDIAN_ORDER);

	struct bytes header = cursor_bytes(&file, FILE_HEADER_SIZE);

	if (!header.data)
		return 1;
	buffer_add(&out, header.data, FILE_HEADER_SIZE);
	while (frame_read((struct bytes){file.at, cursor_left(&file)}, &frame) == FRAME_OK &&
	       frame.kind != FRAME_INDEX) {
		struct cursor payload = frame_contents(&frame, &scratch);

		cursor_skip(&file, frame_size(&frame));
		samples.size = 0;
		if (frame.kind == FRAME_METADATA)
			note_messages(payload);
		if (frame.kind == FRAME_TRACKING)
			note_maps(payload);
		if (frame.kind == FRAME_SAMPLES) {
			add_filtered_chunks(&samples, payload);
			frame = (struct frame){.kind = FRAME_SAMPLES,
					       .payload = buffer_bytes(&samples)};
		}
		if (frame.key) {
			sample_packer_reset(unpacker);
			sample_packer_reset(packer);
		}
		buffer_add_frame(&out, &frame);
	}
	return fwrite(out.data, 1, out.size, stdout) != out.size;
}
