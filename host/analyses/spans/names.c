#include "host/analyses/spans/names.h"

#include <inttypes.h>

#include "host/layouts/syscalls/constants.h"
#include "host/model/abi.h"

enum {
	MINOR_BITS = 20
};

uint64_t syscall_id(const struct record *record, int64_t number)
{
	return (uint64_t)(record_abi(record) != record->target->architecture) << 32 |
	       (uint32_t)number;
}

void name_syscall(struct buffer *name, struct images *images, const struct record *record,
		  uint64_t number)
{
	const char *known = syscall_name(record_abi(record), (uint32_t)number);

	(void)images;
	if (known)
		buffer_add_text(name, known);
	else
		buffer_printf(name, "syscall_%" PRId32, (int32_t)number);
}

/* Only the event's text has it, as in "vec=1 [action=TIMER]". */
void name_softirq(struct buffer *name, struct images *images, const struct record *record,
		  uint64_t number)
{
	AUTO(buffer_free) struct buffer text = {0};

	(void)images;
	format_print(record->event->format, record->payload, &text);
	const char *action = strstr(buffer_text(&text), "action=");

	if (!action)
		return buffer_printf(name, "%" PRIu64, number);
	action += strlen("action=");
	buffer_add(name, action, strcspn(action, "]"));
}

void name_function(struct buffer *name, struct images *images, const struct record *record,
		   uint64_t number)
{
	struct kernel_symbol symbol;

	if (images && images_kernel_symbol(images, record->target, number, &symbol))
		buffer_add_text(name, symbol.name);
	else
		buffer_printf(name, "0x%" PRIx64, number);
}

char request_operation(struct bytes flags)
{
	/* An F before the operation asks for a flush first. */
	size_t at = flags.size > 1 && flags.data[0] == 'F' && strchr("RWDFN", flags.data[1]);

	return at < flags.size ? (char)flags.data[at] : 'N';
}

void name_request(struct buffer *name, struct images *images, const struct record *record,
		  uint64_t number)
{
	static const char *const operations[UINT8_MAX + 1] = {
		['R'] = "read", ['W'] = "write", ['D'] = "discard", ['F'] = "flush"};
	uint64_t device = number >> 8;

	(void)images, (void)record;
	buffer_printf(name, "%" PRIu64 ",%" PRIu64 " %s", device >> MINOR_BITS,
		      device & ((1U << MINOR_BITS) - 1), operations[(uint8_t)number] ?: "other");
}
