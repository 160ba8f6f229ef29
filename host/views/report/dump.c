#include "host/views/report/dump.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "host/base/json.h"

typedef void register_printer(struct buffer *out, const char *name, uint64_t value);

static void print_registers(struct buffer *out, const struct record *record,
			    register_printer *print)
{
	const char *names = record->target->architecture->perf_registers ?: "";
	struct cursor values =
		cursor_over(record->stack->registers, record->target->about.big_endian);
	uint64_t mask = record->stack->register_mask;

	for (unsigned number = 0; mask && cursor_left(&values); number++, mask >>= 1) {
		int length = (int)strcspn(names, " ");
		AUTO_FREE char *name =
			length ? format_text("%.*s", length, names) : format_text("%u", number);

		names += length + (names[length] == ' ');
		if (mask & 1)
			print(out, name, cursor_u64(&values));
	}
}

static void add_register_text(struct buffer *out, const char *name, uint64_t value)
{
	if (value)
		buffer_printf(out, " %s=%" PRIx64, name, value);
}

static void add_words(struct buffer *out, const struct record *record, struct bytes memory,
		      const char *base)
{
	size_t size = record->stack->register_abi == PERF_SAMPLE_REGS_ABI_32 ? sizeof(uint32_t)
									     : sizeof(uint64_t);

	for (size_t at = 0; at + size <= memory.size; at += size) {
		uint64_t word = load_uint(memory.data + at, size, record->target->about.big_endian);

		if (word)
			buffer_printf(out, "\n\t  %s+%04zx %0*" PRIx64, base, at, (int)(2 * size),
				      word);
	}
}

void report_dump_text(struct buffer *out, const struct record *record)
{
	const struct raw_stack *stack = record->stack;

	buffer_add_text(out, "\n\tregisters that are not 0:");
	print_registers(out, record, add_register_text);
	buffer_printf(out, "\n\twords that are not 0, in %zu bytes of stack:", stack->memory.size);
	add_words(out, record, stack->memory, "sp");
	if (!stack->second.memory.size)
		return;
	buffer_printf(out, "\n\tand in %zu bytes from %" PRIx64 ":", stack->second.memory.size,
		      stack->second.start);
	add_words(out, record, stack->second.memory, "");
}

static void add_register_json(struct buffer *out, const char *name, uint64_t value)
{
	json_hex(out, name, value);
}

static void add_memory_json(struct buffer *out, const char *key, struct bytes memory)
{
	static const char digits[] = "0123456789abcdef";
	char *at = json_start_value(out, key, 2 * memory.size + 2);

	*at++ = '"';
	for (size_t i = 0; i < memory.size; i++) {
		*at++ = digits[memory.data[i] >> 4];
		*at++ = digits[memory.data[i] & 15];
	}
	*at = '"';
	json_stop_at(out, at + 1, ',');
}

void report_dump_json(struct buffer *out, const struct record *record)
{
	const struct second_dump *second = &record->stack->second;

	json_open_object(out, "registers");
	print_registers(out, record, add_register_json);
	json_close_object(out);
	add_memory_json(out, "memory", record->stack->memory);
	if (!second->memory.size)
		return;
	json_hex(out, "second_address", second->start);
	add_memory_json(out, "second_memory", second->memory);
}
