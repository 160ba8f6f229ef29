/* This program stands in for a kernel: its own DWARF has the inlined frames and the call sites. */
#include <fcntl.h>
#include <inttypes.h>

#include "common/elf_identity.h"
#include "host/analyses/calls/sites.h"
#include "host/model/target_state.h"
#include "tests/unit/unit.h"

#define OWN_FILE "/proc/self/exe"
#define TRACED __attribute__((noinline, no_sanitize("address", "undefined")))
#define INLINED static inline __attribute__((always_inline))

static volatile uintptr_t returned_to;

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
TRACED void _stext(void)
{
	returned_to = 0;
}

TRACED void leaf(void)
{
	returned_to = (uintptr_t)__builtin_return_address(0);
}

#define LEVEL(outer, inner)                                                                        \
	INLINED void outer(void)                                                                   \
	{                                                                                          \
		inner();                                                                           \
	}
#define FOUR_LEVELS(name, inner)                                                                   \
	LEVEL(name##4, inner)                                                                      \
	LEVEL(name##3, name##4) LEVEL(name##2, name##3) LEVEL(name##1, name##2)

FOUR_LEVELS(h, leaf)
FOUR_LEVELS(g, h1)
FOUR_LEVELS(f, g1)
FOUR_LEVELS(e, f1)
FOUR_LEVELS(d, e1)
FOUR_LEVELS(c, d1)
FOUR_LEVELS(b, c1)
FOUR_LEVELS(a, b1)

TRACED int deep(void)
{
	a1();
	return 1;
}

TRACED int twice(void)
{
	h1();
	h3();
	return 1;
}

struct fake_kernel {
	struct image_options options;
	struct target target;
	struct target_state state;
	struct site_pool pool;
	struct sites sites;
};

static void open_kernel(struct fake_kernel *kernel)
{
	AUTO_CLOSE int fd = open(OWN_FILE, O_RDONLY | O_CLOEXEC);
	/* A symbol reaches to the next, so the last needs one after it. */
	uintptr_t end = MAX(MAX((uintptr_t)deep, (uintptr_t)twice), (uintptr_t)leaf) + 4 * KIB;
	AUTO_FREE char *symbols = format_text(
		"%" PRIxPTR " T _stext\n%" PRIxPTR " T leaf\n%" PRIxPTR " T deep\n%" PRIxPTR
		" T twice\n%" PRIxPTR " T _etext\n",
		(uintptr_t)_stext, (uintptr_t)leaf, (uintptr_t)deep, (uintptr_t)twice, end);
	tw_FileIdentity identity = {0};
	struct error error;

	*kernel = (struct fake_kernel){.options = {.vmlinux = OWN_FILE, .offline = true},
				       .target = {.name = "self", .arch = ""}};
	CU_ASSERT_FATAL(elf_identify(fd, &identity) && identity.build_id.size);
	kernel->target.about.kernel_build_id.size = identity.build_id.size;
	memcpy(kernel->target.about.kernel_build_id.bytes, identity.build_id.bytes,
	       identity.build_id.size);
	kernel->target.state = &kernel->state;
	kernel->target.kallsyms = kallsyms_new((struct bytes){(uint8_t *)symbols, strlen(symbols)});
	kernel->pool.images = images_new(&kernel->options, &error);
	kernel->sites = (struct sites){.pool = &kernel->pool, .target = &kernel->target};
	CU_ASSERT_FATAL(kernel->pool.images != NULL);
}

static void close_kernel(struct fake_kernel *kernel)
{
	sites_free(&kernel->sites);
	site_pool_free(&kernel->pool);
	images_free(kernel->pool.images);
	kallsyms_free(kernel->target.kallsyms);
}

static struct call call_of(struct fake_kernel *kernel, uintptr_t function, uint64_t return_address)
{
	return (struct call){.function = sites_function(&kernel->sites, function),
			     .return_address = return_address};
}

static const struct call_site *site_of_leaf(struct fake_kernel *kernel, struct call *caller,
					    uint64_t return_address)
{
	struct call call = call_of(kernel, (uintptr_t)leaf, return_address);

	sites_place(&kernel->sites, &call, caller);
	return call.site;
}

TEST(a_return_address_gives_a_chain_32_deep)
{
	AUTO(close_kernel) struct fake_kernel kernel;

	open_kernel(&kernel);
	deep();
	struct call caller = call_of(&kernel, (uintptr_t)deep, 0);
	const struct call_site *site = site_of_leaf(&kernel, &caller, returned_to);

	CU_ASSERT_FATAL(site && site->inlined_count == 32);
	CU_ASSERT(starts_with(site->name, "deep+0x"));
	for (size_t i = 0; i < 32; i++) {
		const char expected[] = {(char)('h' - i / 4), (char)('4' - i % 4), '\0'};

		CU_ASSERT_STRING_EQUAL(site->inlined[i]->function, expected);
	}
}

TEST(dwarf_alone_gives_a_callees_only_site_as_a_guess)
{
	AUTO(close_kernel) struct fake_kernel kernel;

	open_kernel(&kernel);
	deep();
	struct call caller = call_of(&kernel, (uintptr_t)deep, 0);
	struct call guessed = call_of(&kernel, (uintptr_t)leaf, 0);
	struct call known = call_of(&kernel, (uintptr_t)leaf, returned_to);

	sites_place(&kernel.sites, &guessed, &caller);
	sites_place(&kernel.sites, &known, &caller);
	CU_ASSERT_FATAL(guessed.site && guessed.site == known.site);
	CU_ASSERT(guessed.site->address == returned_to && guessed.site->inlined_count == 32);
	CU_ASSERT(guessed.site_guessed && !known.site_guessed);
}

TEST(one_of_two_sites_is_not_guessed)
{
	AUTO(close_kernel) struct fake_kernel kernel;

	open_kernel(&kernel);
	twice();
	struct call caller = call_of(&kernel, (uintptr_t)twice, 0);
	const struct call_site *site = site_of_leaf(&kernel, &caller, returned_to);

	CU_ASSERT(site && site->inlined_count == 2);
	CU_ASSERT_PTR_NULL(site_of_leaf(&kernel, &caller, 0));
}

TEST(a_site_in_another_function_is_refused_and_ends_the_guessing)
{
	AUTO(close_kernel) struct fake_kernel kernel;

	open_kernel(&kernel);
	twice();
	struct call caller = call_of(&kernel, (uintptr_t)deep, 0);

	CU_ASSERT_PTR_NULL(site_of_leaf(&kernel, &caller, returned_to));
	CU_ASSERT_PTR_NULL(site_of_leaf(&kernel, &caller, 0));
}

TEST(a_tail_call_under_recursion_does_not_take_its_callers_site)
{
	AUTO(close_kernel) struct fake_kernel kernel;

	open_kernel(&kernel);
	deep();
	struct call caller = call_of(&kernel, (uintptr_t)deep, returned_to);

	CU_ASSERT_PTR_NULL(site_of_leaf(&kernel, &caller, returned_to));
}
