/* Reads the notes that describe a file's static probes, and their operands. */
#pragma once

#include "host/images/probe/storage.h"
#include "host/images/probe/types.h"

/* Appends those that [PROVIDER:]NAME matches as a glob, sorted by name. */
bool usdt_find(const struct subject *subject, const char *pattern, site_list *sites,
	       struct error *error);
unsigned usdt_operand_count(const struct site *site);
/* Counts from 1. */
struct storage usdt_operand(const struct subject *subject, const struct site *site,
			    unsigned position, struct type *type);
