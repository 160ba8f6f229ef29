/* What format.c shares with the filter and the printer. */
#pragma once

#include "host/decode/format.h"
#include "host/decode/kernel_types.h"
#include "host/decode/printk_table.h"

#include <pthread.h>
#include <stdatomic.h>

struct formats {
	bool big_endian, char_is_signed;
	bool marks_hex_arguments; /* of system calls, with 0x */
	unsigned long_size;
	struct kallsyms *kallsyms;
	struct printk_table printk;
	struct kernel_types types;
	VECTOR(struct format *) all;
	VECTOR(struct format *) by_id;
	pthread_mutex_t lock; /* over what is parsed on first use, and the arena */
	struct arena arena;
};

struct format_details {
	atomic_bool parsed;
	struct field *fields; /* the common ones first */
	size_t field_count, common_count;
	struct bytes print_format; /* what follows "print fmt:" */
	const struct text_program *_Atomic program;
};

/* format_field, for a caller that holds the lock and has prepared the format. */
const struct field *format_field_named(const struct format *format, const char *name,
				       size_t length);
/* Fills in the fields and print_format, under the lock. Malformed fields are left out. */
void fields_parse(struct format *format);
