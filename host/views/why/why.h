/* The `why` view: a task's longest delays, each followed to its cause. */
#pragma once

#include "host/analyses/stalls/delays.h"

struct why_options {
	bool jsonl, stacks;
	struct delay_options delays; /* a count of 0 is the default */
};

enum {
	WHY_DEFAULT_COUNT = 5,
	WHY_MAX_COUNT = 10000
};

/* A view; `options` is a struct why_options. */
bool why_view(struct analysis *analysis, void *options, struct error *error);

struct why_style {
	bool is_range, stacks, labels_targets;
};

void why_print_text(struct output *output, const struct delay *delay, struct why_style style);
/* One object, and a newline. */
void why_add_jsonl(struct buffer *out, const struct delay *delay);

/* A block device as "MAJOR:MINOR", from the kernel's own dev_t. */
#define DEVICE_FORMAT "%u:%u"
#define DEVICE_NUMBERS(device) (unsigned)((device) >> 20), (unsigned)((device)&0xfffff)
