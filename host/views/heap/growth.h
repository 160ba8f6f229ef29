/* The memory that was held over time. */
#pragma once

#include "host/analyses/heap/heap.h"

void growth_print_text(struct output *output, const struct heap_summary *summary);
void growth_print_jsonl(struct output *output, const struct heap_summary *summary);
