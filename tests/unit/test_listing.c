#include "host/images/code/listing.h"
#include "tests/unit/unit.h"

enum {
	ROUNDS = 200,
	LONGEST = 400,
	START = 0x1000
};

static bool covers(const instruction_list *list, size_t size)
{
	uint64_t next = START;

	vector_for_each(instruction, list) {
		if (instruction->address != next || !instruction->size || !*instruction->text)
			return false;
		next += instruction->size;
	}
	return next == START + size;
}

static void list_random_bytes(struct disassembler *disassembler, const struct dialect *dialect,
			      unsigned *seed)
{
	GElf_Ehdr file = {.e_machine = (GElf_Half)dialect->elf_machine,
			  .e_ident = {[EI_CLASS] = (uint8_t)dialect->elf_class,
				      [EI_DATA] = dialect->big_endian ? ELFDATA2MSB : ELFDATA2LSB}};
	size_t size = 1 + (size_t)rand_r(seed) % LONGEST;
	AUTO_FREE uint8_t *bytes = allocate(size, 1);
	AUTO(function_code_free) struct function_code code = {&file, START, .bytes = {bytes, size}};
	AUTO(arena_free) struct arena arena = {0};
	instruction_list list = {0};
	struct error error;

	for (size_t i = 0; i < size; i++) {
		bytes[i] = (uint8_t)(rand_r(seed) >> 8);
		if (size % 2 && rand_r(seed) % 50 == 0)
			vector_push(&code.marks, {START + i, "atd"[rand_r(seed) % 3]});
	}
	CU_ASSERT(listing_make(disassembler, &code, dialect->thumb, &arena, &list, &error));
	CU_ASSERT(covers(&list, size));
	vector_free(&list);
}

TEST(any_bytes_are_listed_without_gaps_or_overlaps)
{
	struct disassembler *disassembler = disassembler_new();
	unsigned seed = 1;

	for (size_t i = 0; i < (size_t)ROUNDS * DIALECT_COUNT; i++)
		list_random_bytes(disassembler, &dialects[i % DIALECT_COUNT], &seed);
	disassembler_free(disassembler);
}
