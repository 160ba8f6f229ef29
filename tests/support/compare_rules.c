/*
 * Compares the rules found by following a stripped file's code with those of its unwind tables.
 * Arguments: `uname -m`, the stripped file, and the one with tables. Each line of input has an
 * address, and 1 for a return address or else 0. Each line of output adds a verdict.
 */
#include <inttypes.h>
#include <stdio.h>

#include "host/unwind/cfi.h"
#include "host/unwind/instructions.h"
#include "host/unwind/rules.h"

enum {
	NOT_SAVED = 1
};

static struct image *open_image(struct finder *finder, const char *path)
{
	static const tw_Target target;
	struct wanted_image wanted = {.target = &target, .path = path};
	struct image *image = image_new(finder, &wanted);

	found_files_offer(&image->files, &wanted, elf_file_open(path));
	return image;
}

static int saved_at(const struct rule *rule, unsigned slot)
{
	for (unsigned i = 0; i < rule->count; i++)
		if (rule->recoveries[i].slot == slot && rule->recoveries[i].how == SAVED_AT_OFFSET)
			return rule->recoveries[i].operand;
	return NOT_SAVED;
}

/* Where a thread was interrupted, a saved register may still, or again, have its value. */
static bool agree_on(unsigned slot, const struct rule *found, const struct rule *table,
		     bool in_call)
{
	int one = saved_at(found, slot), other = saved_at(table, slot);

	return one == other || (!in_call && (one == NOT_SAVED || other == NOT_SAVED));
}

static const char *judge(const struct arch *arch, const struct rule *found,
			 const struct rule *table, bool in_call)
{
	if (found->kind == RULE_NONE)
		return "unknown";
	if (found->kind != RULE_CALLED)
		return found->kind == RULE_SIGNAL ? "signal" : "outermost";
	const uint8_t *frame_slots = arch->instructions->frame_slots;

	if (!agree_on(table->return_slot, found, table, in_call) ||
	    !agree_on(frame_slots[0], found, table, in_call) ||
	    !agree_on(frame_slots[1] ?: frame_slots[0], found, table, in_call))
		return "different";
	if (found->cfa_slot != table->cfa_slot)
		return "other-register";
	return found->cfa_offset == table->cfa_offset ? "same" : "different";
}

static void print_rule(const struct rule *rule)
{
	if (rule->kind == RULE_CALLED)
		printf(" r%u%+" PRId64 ",%d", rule->cfa_slot, rule->cfa_offset,
		       saved_at(rule, rule->return_slot));
}

int main(int count, char **arguments)
{
	static const struct image_options options = {.offline = true};
	struct finder finder = {.options = &options};
	struct rule_store store = {0};
	char line[64];

	if (count != 4)
		return 2;

	const struct arch *arch = arch_find(architecture_of_machine(arguments[1]));
	struct image *stripped = open_image(&finder, arguments[2]);
	struct image *whole = open_image(&finder, arguments[3]);

	stripped->eh_frame_loaded = true; /* as none */
	while (fgets(line, sizeof(line), stdin)) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);
		bool in_call = strchr(rest, '1');
		struct rule table;

		if (!(cfi_rule(image_eh_frame(whole), arch, address - in_call, &store.arena,
			       &table) ||
		      cfi_rule(image_debug_frame(whole), arch, address - in_call, &store.arena,
			       &table)) ||
		    table.kind != RULE_CALLED || table.expressions)
			continue;

		const struct rule *found =
			rule_store_find(&store, arch, stripped, address, !in_call);

		printf("%" PRIx64 " %d %s", address, in_call, judge(arch, found, &table, in_call));
		print_rule(&table);
		print_rule(found);
		putchar('\n');
	}
	return 0;
}
