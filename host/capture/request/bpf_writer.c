#include "host/capture/request/bpf_writer.h"

#include <linux/btf.h>

#include "common/second_dump.h"

enum {
	MAP_BY_INDEX = 5, /* BPF_PSEUDO_MAP_IDX, which older headers lack */
	FIELD_BYTE_OFFSET = 0,
	TYPES_HEADER_SIZE = 24,
	WORD = 8,
};

static void add(struct bpf_writer *writer, int code, int to, int from, int offset, int32_t value)
{
	vector_push(&writer->steps, {(uint8_t)code, (uint8_t)to, (uint8_t)from, offset, value});
}

void bpf_with_value(struct bpf_writer *writer, int operation, int to, int32_t value)
{
	add(writer, BPF_ALU64 | operation | BPF_K, to, 0, 0, value);
}

void bpf_with_register(struct bpf_writer *writer, int operation, int to, int from)
{
	add(writer, BPF_ALU64 | operation | BPF_X, to, from, 0, 0);
}

void bpf_load(struct bpf_writer *writer, int to, int base, int offset)
{
	add(writer, BPF_LDX | BPF_MEM | BPF_DW, to, base, offset, 0);
}

void bpf_store(struct bpf_writer *writer, int base, int offset, int from)
{
	add(writer, BPF_STX | BPF_MEM | BPF_DW, base, from, offset, 0);
}

void bpf_store_32(struct bpf_writer *writer, int base, int offset, int from)
{
	add(writer, BPF_STX | BPF_MEM | BPF_W, base, from, offset, 0);
}

void bpf_load_map(struct bpf_writer *writer, int to, int index)
{
	add(writer, BPF_LD | BPF_IMM | BPF_DW, to, MAP_BY_INDEX, 0, index);
	add(writer, 0, 0, 0, 0, 0);
}

void bpf_call(struct bpf_writer *writer, int helper)
{
	add(writer, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void bpf_return(struct bpf_writer *writer, int32_t value)
{
	bpf_with_value(writer, BPF_MOV, BPF_REG_0, value);
	add(writer, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

void bpf_label(struct bpf_writer *writer, int label)
{
	writer->labels[label] = writer->steps.count;
}

void bpf_jump(struct bpf_writer *writer, int label)
{
	add(writer, BPF_JMP | BPF_JA, 0, 0, label, 0);
}

void bpf_jump_if_value(struct bpf_writer *writer, int left, int condition, int32_t value, int label)
{
	add(writer, BPF_JMP | condition | BPF_K, left, 0, label, value);
}

void bpf_jump_if_register(struct bpf_writer *writer, int left, int condition, int right, int label)
{
	add(writer, BPF_JMP | condition | BPF_X, left, right, label, 0);
}

static void add_numbers(const struct bpf_writer *writer, struct buffer *out,
			const uint32_t *numbers, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*numbers); i++)
		buffer_add_uint(out, numbers[i], sizeof(*numbers), writer->big_endian);
}

#define ADD_NUMBERS(writer, out, ...)                                                              \
	add_numbers(writer, out, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))
/* Gives the type's number. */
#define ADD_TYPE(writer, name, kind, members, ...)                                                 \
	(ADD_NUMBERS(writer, &(writer)->types, name, (kind) << 24 | (members), __VA_ARGS__),       \
	 ++(writer)->type_count)

static uint32_t add_name(struct bpf_writer *writer, const char *name)
{
	uint32_t at = (uint32_t)writer->names.size;

	buffer_add(&writer->names, name, strlen(name) + 1);
	return at;
}

/* One of each bpf_field_kind, which is then its number. */
static void start_types(struct bpf_writer *writer)
{
	if (writer->type_count)
		return;
	add_name(writer, "");
	uint32_t name = add_name(writer, "long");

	ADD_TYPE(writer, name, BTF_KIND_INT, 0, WORD, 8 * WORD);
	ADD_TYPE(writer, 0, BTF_KIND_PTR, 0, 0);
	ADD_TYPE(writer, 0, BTF_KIND_STRUCT, 0, 0);
	ADD_TYPE(writer, 0, BTF_KIND_ARRAY, 0, 0, FIELD_NUMBER, FIELD_NUMBER, 1);
}

/* Our struct has only that member, and the kernel puts the true offset in place of its 0. */
void bpf_add_field_offset(struct bpf_writer *writer, int to, struct bpf_field field)
{
	start_types(writer);
	uint32_t owner = add_name(writer, field.owner), name = add_name(writer, field.name),
		 first_member = add_name(writer, "0:0");
	uint32_t type = ADD_TYPE(writer, owner, BTF_KIND_STRUCT, 1, WORD, name, field.kind, 0);

	ADD_NUMBERS(writer, &writer->relocations,
		    (uint32_t)writer->steps.count * BPF_INSTRUCTION_SIZE, type, first_member,
		    FIELD_BYTE_OFFSET);
	bpf_with_value(writer, BPF_ADD, to, 0);
}

static void add_instruction(const struct bpf_writer *writer, size_t index, struct buffer *out)
{
	const struct bpf_step *step = &writer->steps.items[index];
	bool order = writer->big_endian;
	bool jumps = BPF_CLASS(step->code) == BPF_JMP && BPF_OP(step->code) != BPF_CALL &&
		     BPF_OP(step->code) != BPF_EXIT;

	buffer_add_uint(out, step->code, 1, order);
	buffer_add_uint(out, order ? step->to << 4 | step->from : step->from << 4 | step->to, 1,
			order);
	buffer_add_uint(out,
			jumps ? writer->labels[step->offset] - index - 1 : (size_t)step->offset,
			sizeof(int16_t), order);
	buffer_add_uint(out, (uint32_t)step->value, sizeof(int32_t), order);
}

void bpf_finish(struct bpf_writer *writer, uint32_t scratch_size, struct buffer *out)
{
	start_types(writer);
	uint32_t name = add_name(writer, "tracewire");
	uint32_t prototype = ADD_TYPE(writer, 0, BTF_KIND_FUNC_PROTO, 0, FIELD_NUMBER);
	uint32_t function = ADD_TYPE(writer, name, BTF_KIND_FUNC, 0, prototype);
	uint32_t types_size = (uint32_t)writer->types.size,
		 names_size = (uint32_t)writer->names.size;

	ADD_NUMBERS(writer, out, scratch_size, function, (uint32_t)writer->steps.count,
		    (uint32_t)writer->relocations.size / BPF_RELOCATION_SIZE,
		    TYPES_HEADER_SIZE + types_size + names_size);
	for (size_t i = 0; i < writer->steps.count; i++)
		add_instruction(writer, i, out);
	buffer_add(out, writer->relocations.data, writer->relocations.size);
	buffer_add_uint(out, BTF_MAGIC, sizeof(uint16_t), writer->big_endian);
	buffer_add(out, (uint8_t[]){BTF_VERSION, 0}, 2);
	ADD_NUMBERS(writer, out, TYPES_HEADER_SIZE, 0, types_size, types_size, names_size);
	buffer_add(out, writer->types.data, types_size);
	buffer_add(out, writer->names.data, names_size);
	vector_free(&writer->steps);
	buffer_free(&writer->relocations);
	buffer_free(&writer->types);
	buffer_free(&writer->names);
}
