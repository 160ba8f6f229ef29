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

void report_dump_text(struct buffer *out, const struct record *record)
{
	const struct raw_stack *stack = record->stack;
	size_t size = stack->register_abi == PERF_SAMPLE_REGS_ABI_32 ? sizeof(uint32_t)
								     : sizeof(uint64_t);

	buffer_add_text(out, "\n\tregisters that are not 0:");
	print_registers(out, record, add_register_text);
	buffer_printf(out, "\n\twords that are not 0, in %zu bytes of stack:", stack->memory.size);
	for (size_t at = 0; at + size <= stack->memory.size; at += size) {
		uint64_t word =
			load_uint(stack->memory.data + at, size, record->target->about.big_endian);

		if (word)
			buffer_printf(out, "\n\t  sp+%04zx %0*" PRIx64, at, (int)(2 * size), word);
	}
}

static void add_register_json(struct buffer *out, const char *name, uint64_t value)
{
	json_hex(out, name, value);
}

void report_dump_json(struct buffer *out, const struct record *record)
{
	static const char digits[] = "0123456789abcdef";
	struct bytes memory = record->stack->memory;

	json_open_object(out, "registers");
	print_registers(out, record, add_register_json);
	json_close_object(out);
	char *at = json_start_value(out, "memory", 2 * memory.size + 2);

	*at++ = '"';
	for (size_t i = 0; i < memory.size; i++) {
		*at++ = digits[memory.data[i] >> 4];
		*at++ = digits[memory.data[i] & 15];
	}
	*at = '"';
	json_stop_at(out, at + 1, ',');
}
