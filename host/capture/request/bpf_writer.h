/* Assembles a BPF program, with the types by which the kernel finds the fields that it reads. */
#pragma once

#include <linux/bpf.h>

#include "host/base/buffer.h"

enum {
	BPF_MOST_LABELS = 16
};

struct bpf_step {
	uint8_t code, to, from;
	int offset; /* of a jump, its label */
	int32_t value;
};

/* Set `big_endian` and zero the rest. */
struct bpf_writer {
	bool big_endian;
	VECTOR(struct bpf_step) steps;
	size_t labels[BPF_MOST_LABELS];
	struct buffer relocations, types, names;
	uint32_t type_count;
};

/* What the kernel checks of a field's type before it tells its offset. */
enum bpf_field_kind {
	FIELD_NUMBER = 1,
	FIELD_POINTER,
	FIELD_STRUCT,
	FIELD_ARRAY,
};

struct bpf_field {
	const char *owner, *name;
	enum bpf_field_kind kind;
};

/* An operation is BPF_MOV, BPF_ADD and so on, and a condition BPF_JEQ and so on. */
void bpf_with_value(struct bpf_writer *writer, int operation, int to, int32_t value);
void bpf_with_register(struct bpf_writer *writer, int operation, int to, int from);
/* Of 64 bits. */
void bpf_load(struct bpf_writer *writer, int to, int base, int offset);
void bpf_store(struct bpf_writer *writer, int base, int offset, int from);
void bpf_store_32(struct bpf_writer *writer, int base, int offset, int from);
/* By its place among the descriptors that the program is loaded with. */
void bpf_load_map(struct bpf_writer *writer, int to, int index);
void bpf_add_field_offset(struct bpf_writer *writer, int to, struct bpf_field field);
void bpf_call(struct bpf_writer *writer, int helper);
void bpf_return(struct bpf_writer *writer, int32_t value);

void bpf_label(struct bpf_writer *writer, int label);
void bpf_jump(struct bpf_writer *writer, int label);
void bpf_jump_if_value(struct bpf_writer *writer, int left, int condition, int32_t value,
		       int label);
void bpf_jump_if_register(struct bpf_writer *writer, int left, int condition, int right, int label);

/* Appends it all as common/second_dump.h lays it out, and frees the writer. */
void bpf_finish(struct bpf_writer *writer, uint32_t scratch_size, struct buffer *out);
