#include "host/images/kernel/kernel_layout.h"

#include <inttypes.h>

#include "host/images/elf/elf_file.h"
#include "host/layouts/perf_file.h"

/* A mapping that is larger runs on to the end of the address space. */
#define MAX_KERNEL_SIZE (256 * MIB)
/* Modules move by whole pages, and a module's first function is in its first page. */
#define SMALLEST_PAGE_SIZE (4 * KIB)

struct module_place {
	char *name;
	uint64_t start;
};

typedef VECTOR(struct module_place) module_places;

static void free_places(module_places *places)
{
	vector_for_each(place, places)
		free(place->name);
	vector_free(places);
}

/* A persistent buffer lists its boot's addresses, as "ADDRESS\t[kernel]" and "ADDRESS\tMODULE". */
static uint64_t read_last_boot(const struct target *target, module_places *modules)
{
	struct bytes info = target_kernel_file(target, tw_KernelFile_Kind_LAST_BOOT_INFO);
	AUTO_FREE char *text = duplicate(info.data, info.size);
	uint64_t kernel = 0;

	for (char *rest = text, *line, *name; (line = strsep(&rest, "\n"));) {
		uint64_t start = strtoull(line, &name, 16);

		if (!start || *name++ != '\t')
			continue;
		if (strcmp(name, "[kernel]") == 0)
			kernel = start;
		else
			vector_push(modules, (struct module_place){duplicate_text(name), start});
	}
	return kernel;
}

/* Modules may have cut it into pieces, and this is the first. */
static const struct mapping *kernel_mapping(const struct target *target)
{
	vector_for_each(mapping, &target->kernel_space.mappings)
		if (starts_with(mapping->file->path, KERNEL_IMAGE_NAME))
			return mapping;
	return NULL;
}

const char *kernel_anchor(const struct target *target, uint64_t *address)
{
	const struct mapping *mapping = kernel_mapping(target);

	if (!mapping)
		return NULL;
	const char *name = mapping->file->path + strlen(KERNEL_IMAGE_NAME);

	/* perf gives the address as the mapping's offset, and simpleperf as its start. */
	*address = mapping->offset ?: mapping->start;
	return *address && *name ? name : NULL;
}

/* perf ends the kernel's mapping at one of these symbols. */
static const char *const end_symbols[] = {"_etext", "_edata"};

/* 0 if the recording does not say. */
static uint64_t kernel_end(const struct target *target)
{
	const struct mapping *mapping = kernel_mapping(target);

	/* An older perf stretches the mapping up to the first module. */
	if (!mapping || mapping->end - mapping->start > MAX_KERNEL_SIZE ||
	    address_space_find(&target->kernel_space, mapping->end + 1))
		return 0;
	return mapping->end;
}

/* An image's own symbols leave out data, such as _edata. */
bool vmlinux_ends_elsewhere(Elf *vmlinux, uint64_t bias, const struct target *target)
{
	uint64_t end = kernel_end(target);
	GElf_Shdr header;
	Elf_Data *table = elf_getdata(elf_section(vmlinux, ".symtab", &header), NULL);
	GElf_Sym symbol;
	bool named = false;

	for (int at = 0; end && table && gelf_getsym(table, at, &symbol); at++) {
		const char *name = elf_strptr(vmlinux, header.sh_link, symbol.st_name);

		for (size_t i = 0; name && i < ARRAY_SIZE(end_symbols); i++) {
			if (strcmp(name, end_symbols[i]) != 0)
				continue;
			if (symbol.st_value + bias == end)
				return false;
			named = true;
		}
	}
	return named;
}

bool is_module_mapping(const struct mapping *mapping)
{
	return !starts_with(mapping->file->path, "[kernel.");
}

/* perf.data calls a module by its path, or by its name in brackets. */
char *module_name_of(const struct mapping *mapping)
{
	const char *base = basename(mapping->file->path);

	base += *base == '[';

	char *name = duplicate(base, strcspn(base, ".]"));

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

/* Without KASLR, another build starts at the same address. */
static bool ends_elsewhere(struct kallsyms *kallsyms, uint64_t end)
{
	struct kernel_symbol symbol;
	bool named = false;

	for (size_t i = 0; end && i < ARRAY_SIZE(end_symbols); i++) {
		if (!kallsyms_named(kallsyms, end_symbols[i], &symbol))
			continue;
		if (symbol.address == end)
			return false;
		named = true;
	}
	return named;
}

char *kallsyms_contradiction(struct kallsyms *kallsyms, const struct target *target)
{
	AUTO(free_places) module_places modules = {0};
	uint64_t address = read_last_boot(target, &modules);
	const char *anchor = address ? "_text" : kernel_anchor(target, &address);
	struct kernel_symbol symbol;

	if (anchor && kallsyms_named(kallsyms, anchor, &symbol) && symbol.address != address)
		return format_text("it is from another boot, with %s at %" PRIx64
				   " and not %" PRIx64,
				   anchor, symbol.address, address);
	if (ends_elsewhere(kallsyms, kernel_end(target)))
		return format_text("it is from another build, which does not end at %" PRIx64,
				   kernel_end(target));
	return NULL;
}

struct kallsyms *kallsyms_without_moved_modules(struct kallsyms *kallsyms,
						const struct target *target, size_t *moved)
{
	AUTO(free_places) module_places places = {0};
	VECTOR(const char *) unmoved = {0};
	struct kallsyms *copy = NULL;

	read_last_boot(target, &places);
	vector_for_each(mapping, &target->kernel_space.mappings)
		if (is_module_mapping(mapping) && mapping->start)
			vector_push(&places,
				    (struct module_place){module_name_of(mapping),
							  mapping->start - mapping->offset});
	*moved = 0;
	vector_for_each(place, &places) {
		uint64_t start = kallsyms_module_start(kallsyms, place->name);

		if (start - place->start < SMALLEST_PAGE_SIZE)
			vector_push(&unmoved, place->name);
		else if (start)
			++*moved;
	}
	if (unmoved.count < places.count)
		copy = kallsyms_with_modules(kallsyms, unmoved.items, unmoved.count);
	vector_free(&unmoved);
	return copy;
}
