#include "host/images/kernel/vmlinux.h"

#include "host/images/catalog.h"

struct wanted_image vmlinux_wanted(const tw_Target *target)
{
	struct wanted_image wanted = {target, KERNEL_MODULE_NAME, .name = "vmlinux",
				      .debug_only = true};

	identity_set_build_id(&wanted.identity, (struct bytes){target->kernel_build_id.bytes,
							       target->kernel_build_id.size});
	return wanted;
}

/* For a recording without a build-id: all functions that both name must be equally far apart. */
static bool agrees_with_kallsyms(void *context, const struct elf_file *file)
{
	struct kallsyms *kallsyms = context;
	struct symbols symbols = {0};
	struct kernel_symbol named;
	size_t agreeing = 0, differing = 0;

	symbols_add(&symbols, file->elf);

	const struct symbol *anchor = symbols_named(&symbols, "_stext");

	if (anchor && kallsyms_named(kallsyms, "_stext", &named)) {
		uint64_t bias = named.address - anchor->address;

		vector_for_each(symbol, &symbols.all) {
			if (!symbol->global || !symbol->size)
				continue;
			if (kallsyms_at(kallsyms, symbol->address + bias, &named) &&
			    named.address == symbol->address + bias)
				agreeing++;
			else
				differing++;
		}
	}
	symbols_free(&symbols);
	/* Some code is outside what kallsyms lists. */
	return agreeing > 20 * differing;
}

static void offer_given(struct image *image, struct wanted_image wanted, const char *path)
{
	/* With nothing to check it against, the user's word stands. */
	if (!wanted.context)
		wanted.accept = NULL;
	found_files_offer(&image->files, &wanted, elf_file_open(path));
	if (!image_found(image))
		image->files.mismatch = format_text(
			"%s is from a different build than the target's kernel (%s%s%s) and was not used",
			path, wanted.target->kernel,
			wanted.identity.build_id.size ? ", build-id " : "", image->build_id.text);
}

void vmlinux_search(struct image *image, struct wanted_image wanted, struct kallsyms *kallsyms)
{
	const char *release = wanted.target->kernel, *given = image->finder->options->vmlinux;
	char *versioned[] = {format_text("/usr/lib/debug/boot/vmlinux-%s", release),
			     format_text("/usr/lib/debug/lib/modules/%s/vmlinux", release),
			     format_text("/lib/modules/%s/build/vmlinux", release),
			     format_text("/boot/vmlinux-%s", release)};
	const char *paths[] = {versioned[0],	versioned[1], versioned[2], versioned[3],
			       "/boot/vmlinux", "/vmlinux",   NULL};

	wanted.usual_paths = paths;
	wanted.accept = agrees_with_kallsyms;
	wanted.context = kallsyms;
	image->in_kernel = true;
	if (given)
		offer_given(image, wanted, given);
	finder_search(image->finder, &wanted, &image->files);
	for (size_t i = 0; i < ARRAY_SIZE(versioned); i++)
		free(versioned[i]);
}
