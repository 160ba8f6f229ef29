/* Picks and caches each address's rule: a signal frame's, a table's or a guess. */
#pragma once

#include "host/unwind/arch.h"

/* Finds the rule for each address once. All zero is empty. */
struct rule_store {
	struct map by_image;
	struct arena arena;
};

/* `image` is NULL for JIT code. Never NULL; the rule lives as long as the store. */
const struct rule *rule_store_find(struct rule_store *store, const struct arch *arch,
				   struct image *image, uint64_t address, bool interrupted);
/*
 * Whether start-up code reaches this function without a call, as musl's and bionic's does. Its
 * return address is then zero, which anywhere else means a misread or overwritten frame.
 */
bool is_jumped_to_at_start(const char *function);
void rule_store_free(struct rule_store *store);

/* For a function that has not touched the stack yet. */
void just_called_rule(const struct arch *arch, struct rule *rule);

/* The size of the sigreturn system call that ends at this address, or 0. */
unsigned sigreturn_before(const struct arch *arch, const struct image *image, uint64_t address);
