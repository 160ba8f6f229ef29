/* An ELF file from a target: its symbols, DWARF, unwind tables and code, as every architecture. */
#include "host/images/jit.h"
#include "host/unwind/frame_state.h"
#include "host/unwind/rules.h"

enum {
	ADDRESSES = 48
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void step_everywhere(struct image *image, const struct arch *arch, struct bytes stack)
{
	struct rule_store rules = {0};

	vector_for_each(segment, &image->files.binary->segments) {
		for (uint64_t i = 0; (segment->p_flags & PF_X) && i < ADDRESSES; i++) {
			uint64_t address =
				segment->p_vaddr + segment->p_filesz / ADDRESSES / 2 * 2 * i;
			const struct rule *rule =
				rule_store_find(&rules, arch, image, address, i % 2);
			struct frame_state state = {
				.arch = arch, .known = UINT64_MAX, .memory = stack};

			image_location(image, address);
			image_function_bounds(image, address);
			if (rule->kind == RULE_CALLED || rule->kind == RULE_SIGNAL)
				frame_step(&state, rule, i % 2);
		}
		if (segment->p_flags & PF_X)
			break;
	}
	rule_store_free(&rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const kernels[] = {"x86_64", "arm64", "s390x", "riscv64"};
	static const struct image_options options = {.offline = true};
	static const tw_Target target;
	struct bytes input = {data, size};
	struct finder finder = {.options = &options};
	struct wanted_image wanted = {.target = &target, .path = "[fuzzed]"};
	struct image *image = image_new(&finder, &wanted);
	struct jit_map map = {0};

	found_files_offer(&image->files, &wanted, elf_file_from_bytes("fuzzed", input));
	for (size_t i = 0; image->files.binary && i < 2 * ARRAY_SIZE(kernels); i++) {
		const struct arch *arch = arch_find(
			architecture_of_process(architecture_of_machine(kernels[i / 2]), i % 2));

		if (arch)
			step_everywhere(image, arch, input);
	}
	image_problem(image);
	image_free(image);
	finder_free(&finder);
	jit_map_parse(&map, input);
	jit_map_free(&map);
	return 0;
}
