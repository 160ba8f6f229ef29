/* The kernel strings that events refer to by address. */
#pragma once

#include "host/base/map.h"

/* All zero is empty. */
struct printk_table {
	struct map by_address;
	struct arena arena;
};

/* Adds the lines of tracefs's printk_formats. */
void printk_table_add(struct printk_table *table, struct bytes text);
/* NULL if the address is not listed. */
const char *printk_table_find(const struct printk_table *table, uint64_t address);
void printk_table_free(struct printk_table *table);
