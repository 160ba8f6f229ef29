#include "tests/unit/script.h"

#include "host/layouts/page_builder.h"

static const char hit_format[] =
	"name: hit\nID: 7\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
	"\tfield:unsigned int number;\toffset:8;\tsize:4;\tsigned:0;\n\n"
	"print fmt: \"%u\", REC->number\n";

static enum source_status next(struct source *source, struct piece *piece, struct error *error)
{
	struct script *script = (struct script *)source;

	(void)error;
	if (script->given == script->pieces.count)
		return SOURCE_END;
	*piece = script->pieces.items[script->given++];
	return SOURCE_PIECE;
}

static void close_script(struct source *source)
{
	struct script *script = (struct script *)source;

	vector_for_each(piece, &script->pieces)
		block_release(piece->block);
	vector_free(&script->pieces);
	buffer_free(&script->records);
	arena_free(&script->arena);
	free(script);
}

static void add_piece(struct script *script, struct piece piece, struct bytes bytes)
{
	piece.target = script->target;
	piece.block = block_new(bytes.size);
	piece.bytes = (struct bytes){piece.block->data, bytes.size};
	if (bytes.size)
		memcpy(piece.block->data, bytes.data, bytes.size);
	vector_push(&script->pieces, piece);
}

void script_message(struct script *script, const tw_Message *message, struct bytes data)
{
	add_piece(script,
		  (struct piece){.kind = PIECE_MESSAGE,
				 .message = arena_copy(&script->arena, message, sizeof(*message))},
		  data);
}

void script_add_target(struct script *script, unsigned number, const char *possible_cpus)
{
	tw_Message *target = MESSAGE(target, .big_endian = script->big_endian, .long_size = 8);

	script->target = number;
	COPY_TEXT(target->target.possible_cpus, possible_cpus);
	script_message(script, target, (struct bytes){0});
	script_message(script, MESSAGE(buffer, .sub_buffer_size = 4096), (struct bytes){0});
	script_message(script, MESSAGE(kernel_file, .name = "test"),
		       (struct bytes){(const uint8_t *)hit_format, strlen(hit_format)});
}

struct script *script_new(bool big_endian, const char *possible_cpus)
{
	static const struct source_methods methods = {.next = next, .close = close_script};
	struct script *script = NEW(struct script);

	script->source = (struct source){.methods = &methods, .name = "script", .format = "twr"};
	script->big_endian = big_endian;
	script->builder = (struct perf_builder){&script->records, big_endian, 0};
	script_add_target(script, 0, possible_cpus);
	return script;
}

void script_mark(struct script *script, uint64_t time)
{
	script_message(script, MESSAGE(mark, time), (struct bytes){0});
}

struct bytes script_hit_payload(struct script *script, int tid, uint32_t number)
{
	uint8_t *payload = arena_allocate(&script->arena, 12);

	store_u16(payload, SCRIPT_HIT_ID, script->big_endian);
	store_u32(payload + 4, (uint32_t)tid, script->big_endian);
	store_u32(payload + 8, number, script->big_endian);
	return (struct bytes){payload, 12};
}

void script_hit(struct script *script, int cpu, uint64_t time, int tid, uint32_t number)
{
	struct page_builder page = {{8, 4096}, script->big_endian, .trimmed = true};

	page_builder_add(&page, time, script_hit_payload(script, tid, number));
	page_builder_flush(&page);
	add_piece(script, (struct piece){.kind = PIECE_PAGES, .cpu = cpu, .page_size = 4096},
		  buffer_bytes(&page.pages));
	page_builder_free(&page);
}

void script_perf_event(struct script *script, tw_PerfEvent event)
{
	uint8_t id[sizeof(uint64_t)];

	event.attr.sample_type |= BUILT_SAMPLE_FIELDS;
	event.attr.flags |= ATTR_SAMPLE_ID_ALL;
	store_u64(id, event.index + 1, LITTLE_ENDIAN_ORDER);
	script_message(script,
		       &(tw_Message){.which_body = tw_Message_perf_event_tag, .perf_event = event},
		       (struct bytes){0});
	script_message(script, MESSAGE(perf_ids, event.index), (struct bytes){id, sizeof(id)});
}

void script_perf(struct script *script, int cpu)
{
	add_piece(script, (struct piece){.kind = PIECE_PERF, .cpu = cpu},
		  buffer_bytes(&script->records));
	script->records.size = 0;
}

struct timeline *script_open(struct script *script, const struct selection *selection)
{
	struct source *source = &script->source;
	struct error error;

	return timeline_open(&source, 1, selection, &error);
}

const struct record *script_next(struct timeline *timeline)
{
	const struct record *record;
	struct error error;

	return timeline_next(timeline, &record, &error) == SOURCE_PIECE ? record : NULL;
}

uint64_t script_hit_number(const struct record *record)
{
	return field_number(format_field(record->event->format, "number"), record->payload);
}
