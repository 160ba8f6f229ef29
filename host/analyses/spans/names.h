/* Makes a span's name from a number in its records. */
#pragma once

#include "host/images/images.h"
#include "host/model/record.h"

/* Called once for each number on each target. `images` may be NULL. */
typedef void span_namer(struct buffer *name, struct images *images, const struct record *record,
			uint64_t number);

/* Of a syscall_id, a softirq's vector, a kernel address and a request_id. */
span_namer name_syscall, name_softirq, name_function, name_request;

/* With the ABI of the record's process, since each has its own numbers. */
uint64_t syscall_id(const struct record *record, int64_t number);

/* From a block request's flags, such as "FWS": 'R', 'W', 'D' (discard), 'F' (flush) or 'N'. */
char request_operation(struct bytes flags);

static inline uint64_t request_id(uint64_t device, char operation)
{
	return device << 8 | (uint8_t)operation;
}
