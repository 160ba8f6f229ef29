/* An ELF file from a target: its functions, lines, static probes, and the variables at each. */
#include "host/images/probe/fetch.h"
#include "host/images/probe/functions.h"
#include "host/images/probe/prober.h"
#include "host/images/probe/statements.h"
#include "host/images/probe/usdt.h"

enum {
	MAX_SITES = 64
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct visit {
	const struct subject *subject;
	const struct site *site;
};

static void fetch_parts(void *context, const char *name, const char *type __attribute__((unused)))
{
	static const char *const steps[] = {"", "[1]", "->id", "->peer->port"};
	const struct visit *visit = context;
	struct error error;
	struct fetch fetch;

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		fetch_argument(
			visit->subject, visit->site,
			&(struct argument){.expression = arena_printf(visit->subject->arena, "%s%s",
								      name, steps[i])},
			i % JOIN_COUNT, &fetch, &error);
}

static void survey(const struct subject *subject, site_list *sites)
{
	for (struct site *site = sites->items;
	     site && site < sites->items + MIN(sites->count, MAX_SITES); site++)
		fetch_survey(subject, site, fetch_parts, &(struct visit){subject, site});
	sites->count = 0;
}

static void probe_everything(const struct subject *subject)
{
	AUTO(site_list_free) site_list sites = {0};
	struct error error;

	functions_find(subject, &(struct place){"*", .function = "*", .is_glob = true}, &sites,
		       &error);
	survey(subject, &sites);
	statements_find(subject, &(struct place){.file = "probed.c"}, &sites, &error);
	survey(subject, &sites);
	usdt_find(subject, "*", &sites, &error);
	survey(subject, &sites);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct image_options options = {.offline = true};
	AUTO(arena_free) struct arena arena = {0};
	copy_list copies = {0};
	tw_Target target = {.long_size = 8};
	struct finder finder = {.options = &options};
	struct wanted_image wanted = {.target = &target, .path = "[fuzzed]"};
	struct image *image = image_new(&finder, &wanted);

	found_files_offer(&image->files, &wanted,
			  elf_file_from_bytes("fuzzed", (struct bytes){data, size}));
	if (image->files.binary) {
		struct subject subject = subject_of_file(image, &target, &arena);

		target.big_endian = image->files.binary->big_endian;
		subject.source = image_debug_info(image);
		subject.copies = &copies;
		probe_everything(&subject);
	}
	vector_free(&copies);
	image_free(image);
	finder_free(&finder);
	return 0;
}
