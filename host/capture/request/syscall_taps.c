#include "host/capture/request/syscall_taps.h"

#include "host/layouts/messages.h"
#include "host/layouts/syscalls/choice.h"
#include "host/layouts/syscalls/taps.h"

/*
 * A probe cannot read a page that the program has not touched, so where it can, a tap reads the
 * kernel's own copy, or reads after the kernel has. The functions that make those copies differ
 * between kernels, so a tap may have several definitions, of which the first that works is kept.
 */

enum {
	KERNEL_ARGUMENTS = 3,
	/* Each word that a connected socket's message lacks costs a fault. */
	MESSAGE_ADDRESS_SIZE = 48,
};

/* AddProbe.tap */
enum {
	TAP_ANY = 1 << 0,
	TAP_COPIES_ALL_PATHS = 1 << 1,
	TAP_KNOWS_NEW_STACK = 1 << 2,
};

/* How calls come into a kernel. */
struct entry {
	const char *prefix; /* of the functions, which take a struct pt_regs */
	/* For a call that takes other types from a 32-bit process. */
	const char *compat_prefix;
	unsigned offsets[SYSCALL_MAX_ARGUMENTS]; /* of the arguments in that struct */
};

static const struct convention {
	const char *architecture;
	const char *registers[KERNEL_ARGUMENTS]; /* of the kernel's own functions */
	struct entry entries[2];		 /* as in recorded_calls.abis */
	/* Where the functions take the arguments instead, the offsets count from this stack. */
	const char *stack;
} conventions[] = {
	/* clang-format off */
	{"x86_64", {"%di", "%si", "%dx"},
	 {{"__x64_sys_", NULL, {112, 104, 96, 56, 72, 64}},
	  {"__ia32_sys_", "__ia32_compat_sys_", {40, 88, 96, 104, 112, 32}}}, NULL},
	{"i386", {"%ax", "%dx", "%cx"}, {{"__ia32_sys_", NULL, {0, 4, 8, 12, 16, 20}}}, NULL},
	{"arm64", {"%x0", "%x1", "%x2"},
	 {{"__arm64_sys_", NULL, {272, 8, 16, 24, 32, 40}},
	  {"__arm64_sys_", NULL, {272, 8, 16, 24, 32, 40}}}, NULL},
	{"arm", {"%r0", "%r1", "%r2"}, {{"sys_", NULL, {8, 12, 16, 20, 24, 28}}}, "$stack"},
	{"s390x", {"%r2", "%r3", "%r4"}, {{"__s390x_sys_", NULL, {152, 48, 56, 64, 72, 80}}}, NULL},
	{"riscv64", {"%a0", "%a1", "%a2"}, {{"__riscv_sys_", NULL, {280, 88, 96, 104, 112, 120}}}, NULL},
	{"mips", {"%r4", "%r5", "%r6"}, {{"sys_", NULL, {48, 52, 56, 60, 16, 20}}}, "%r29"},
	/* clang-format on */
};

struct taps {
	struct buffer *frames;
	const struct recorded_calls *recorded;
	const struct convention *convention;
	const char *const *registers;
	unsigned long_size;
	bool keeps_arguments;
	struct buffer location; /* of the tap that is being made */
};

bool call_is_recorded(const struct recorded_calls *recorded, const struct signature *call)
{
	bool changes_descriptors = call->result == RESULT_FD ||
				   (call->effect && call->effect != EFFECT_IOCTL &&
				    call->effect != EFFECT_CONNECT && call->effect != EFFECT_EXIT);

	return (recorded->follows_descriptors && changes_descriptors) ||
	       syscall_is_chosen(recorded->choice, call->name);
}

static const struct convention *convention_of(const struct architecture *kernel)
{
	for (size_t i = 0; kernel->name && i < ARRAY_SIZE(conventions); i++) {
		if (strcmp(conventions[i].architecture, kernel->name) == 0)
			return &conventions[i];
	}
	return NULL;
}

bool syscall_taps_know(const struct architecture *kernel)
{
	return convention_of(kernel);
}

/* Takes the location that has been made. */
static void add_tap(struct taps *taps, const char *name, const char *variant, tw_AddProbe probe)
{
	tw_Message message = {.which_body = tw_Message_add_probe_tag, .add_probe = probe};
	AUTO_FREE char *whole_name = format_text("%s%s%s", name, *variant ? "_" : "", variant);

	message.add_probe.tap |= TAP_ANY;
	COPY_TEXT(message.add_probe.system, TAP_SYSTEM);
	COPY_TEXT(message.add_probe.name, whole_name);
	COPY_TEXT(message.add_probe.location, buffer_text(&taps->location));
	buffer_add_message_frame(taps->frames, FRAME_CONTROL, &message, NO_BYTES);
	taps->location.size = 0;
}

/* struct filename begins with the copy, which up to Linux 6.18 is followed by its origin. */
static void add_path_tap(struct taps *taps, const char *function, const char *variant,
			 uint32_t bits)
{
	buffer_printf(&taps->location, "%s result=$retval:s%u at=+%u($retval)", function,
		      taps->long_size * 8, taps->long_size);
	if (taps->keeps_arguments && !taps->convention->stack)
		buffer_add_text(&taps->location, " passed=$arg1");
	buffer_add_text(&taps->location, " text=+0(+0($retval)):string");
	add_tap(taps, TAP_PATH, variant,
		(tw_AddProbe){.on_return = true, .tap = bits, .unless = TAP_COPIES_ALL_PATHS});
}

static void add_path_taps(struct taps *taps)
{
	add_path_tap(taps, "do_getname", "", TAP_COPIES_ALL_PATHS);
	add_path_tap(taps, "getname_flags.part.0", "part", TAP_COPIES_ALL_PATHS);
	add_path_tap(taps, "getname_flags", "flags", 0);
	add_path_tap(taps, "getname", "plain", 0);
}

/* The array of pointers is `skipped` bytes after `base`. */
static void add_list(struct taps *taps, const char *base, unsigned skipped)
{
	for (unsigned i = 0; i <= TAP_ARGV_LENGTH; i++)
		buffer_printf(&taps->location, " p%u=+u%u(%s)", i, skipped + i * taps->long_size,
			      base);
	for (unsigned i = 0; i < TAP_ARGV_LENGTH; i++)
		buffer_printf(&taps->location, " s%u=+0(+u%u(%s)):ustring", i,
			      skipped + i * taps->long_size, base);
}

static void add_started_tap(struct taps *taps, const char *stack, const char *variant,
			    uint32_t bits)
{
	buffer_add_text(&taps->location, "finalize_exec");
	add_list(taps, stack, taps->long_size);
	add_tap(taps, TAP_STARTED, variant,
		(tw_AddProbe){.list_length = TAP_ARGV_LENGTH,
			      .tap = bits,
			      .unless = TAP_KNOWS_NEW_STACK});
}

/* Without BTF the new stack pointer is one of two words. The other leads to no memory. */
static void add_started_taps(struct taps *taps)
{
	AUTO_FREE char *fourth = format_text("+%u(%s)", 3 * taps->long_size, taps->registers[0]);
	AUTO_FREE char *fifth = format_text("+%u(%s)", 4 * taps->long_size, taps->registers[0]);

	add_started_tap(taps, "bprm->p", "", TAP_KNOWS_NEW_STACK);
	add_started_tap(taps, fourth, "fourth", 0);
	add_started_tap(taps, fifth, "fifth", 0);
}

static void add_address_tap(struct taps *taps, const char *name, const char *function,
			    const char *address, const char *size, unsigned room)
{
	buffer_printf(&taps->location, "%s size=%s:s32 bytes=+0(%s):x64[%zu]", function, size,
		      address, room / sizeof(uint64_t));
	add_tap(taps, name, strrchr(function, '_') + 1, (tw_AddProbe){.counted_unit = 1});
}

static void add_address_taps(struct taps *taps)
{
	const char *const *registers = taps->registers;
	AUTO_FREE char *name = format_text("+0(%s)", registers[1]);
	AUTO_FREE char *size = format_text("+%u(%s)", taps->long_size, registers[1]);

	add_address_tap(taps, TAP_ADDRESS, "security_socket_connect", registers[1], registers[2],
			TAP_ADDRESS_SIZE);
	add_address_tap(taps, TAP_ADDRESS, "security_socket_bind", registers[1], registers[2],
			TAP_ADDRESS_SIZE);
	add_address_tap(taps, TAP_ADDRESS, "security_socket_sendmsg", name, size,
			MESSAGE_ADDRESS_SIZE);
}

static void add_words(struct taps *taps, const char *base, unsigned count, unsigned size)
{
	for (unsigned i = 0; i < count; i++)
		buffer_printf(&taps->location, " w%u=+u%u(%s):x%u", i, i * size, base, size * 8);
}

static void add_polled_tap(struct taps *taps)
{
	buffer_printf(&taps->location, "do_sys_poll count=%s:s32", taps->registers[1]);
	add_words(taps, taps->registers[0], 2 * TAP_POLLED_LENGTH, sizeof(uint32_t));
	add_tap(taps, TAP_POLLED, "", (tw_AddProbe){.counted_unit = 2 * sizeof(uint32_t)});
}

static void add_number_tap(struct taps *taps, const char *name, const char *function,
			   const char *field)
{
	buffer_printf(&taps->location, "%s %s=%s:s32", function, field, taps->registers[0]);
	add_tap(taps, name, "", (tw_AddProbe){0});
}

/* One call's own function, where a tap finds its arguments. */
struct site {
	const struct signature *call;
	const struct entry *entry;
	const struct architecture *abi;
};

static bool reads_on_return(const struct taps *taps)
{
	/* ARM's return probes do not save the stack pointer. */
	if (taps->convention->stack)
		return taps->recorded->abis[0]->id != ARCH_ARM;
	return taps->keeps_arguments;
}

static char *argument_at(const struct taps *taps, const struct site *site, int index,
			 bool on_return)
{
	unsigned offset = site->entry->offsets[index];

	if (taps->convention->stack)
		return format_text("+%u(%s)", offset, taps->convention->stack);
	return format_text("+%u(%s)", offset, on_return ? "$arg1" : taps->registers[0]);
}

static void add_site_tap(struct taps *taps, const struct site *site, const char *name,
			 tw_AddProbe probe)
{
	AUTO_FREE char *variant = format_text("%s%s", site->call->name,
					      site->abi == taps->recorded->abis[0] ? "" : "_32");

	add_tap(taps, name, variant, probe);
}

static void add_strings_tap(struct taps *taps, const struct site *site, uint64_t kinds)
{
	bool on_return = reads_on_return(taps);

	kinds &= site->call->kinds;
	if (!on_return)
		kinds &= ~KIND_BIT(ANSWER);
	if (!kinds)
		return;
	buffer_printf(&taps->location, "%s%s", site->entry->prefix, site->call->name);
	if (kinds & KIND_BIT(ANSWER))
		buffer_add_text(&taps->location, " size=$retval:s32");
	for (unsigned i = 0; i < site->call->count; i++) {
		AUTO_FREE char *argument = argument_at(taps, site, (int)i, on_return);

		if (kinds >> site->call->parameters[i].kind & 1)
			buffer_printf(&taps->location, " arg%u=+0(%s):ustring", i, argument);
	}
	add_site_tap(taps, site, TAP_STRINGS,
		     (tw_AddProbe){.on_return = on_return,
				   .counted_unit = !!(kinds & KIND_BIT(ANSWER))});
}

static void add_link_tap(struct taps *taps, const struct site *site, int index)
{
	AUTO_FREE char *argument = argument_at(taps, site, index, true);

	buffer_printf(&taps->location, "%s%s size=$retval:s32 text=+0(%s):ustring",
		      site->entry->prefix, site->call->name, argument);
	add_site_tap(taps, site, TAP_LINK, (tw_AddProbe){.on_return = true, .counted_unit = 1});
}

static void add_argv_tap(struct taps *taps, const struct site *site, int index)
{
	AUTO_FREE char *argument = argument_at(taps, site, index, false);

	buffer_printf(&taps->location, "%s%s", site->entry->prefix, site->call->name);
	add_list(taps, argument, 0);
	add_site_tap(taps, site, TAP_ARGV, (tw_AddProbe){.list_length = TAP_ARGV_LENGTH});
}

static void add_packed_tap(struct taps *taps, const struct site *site, int index)
{
	AUTO_FREE char *argument = argument_at(taps, site, index, false);

	buffer_printf(&taps->location, "%s%s", site->entry->compat_prefix ?: site->entry->prefix,
		      site->call->result == RESULT_ADDRESS ? "old_mmap" : site->call->name);
	add_words(taps, argument, SYSCALL_MAX_ARGUMENTS, site->abi->word_size);
	add_site_tap(taps, site, TAP_PACKED, (tw_AddProbe){0});
}

/* A 32-bit process may enter by the same function as a 64-bit one. */
static bool has_native_taps(const struct taps *taps, const struct site *site)
{
	const struct entry *native = &taps->convention->entries[0];

	return site->entry != native && strcmp(site->entry->prefix, native->prefix) == 0 &&
	       constant_named(constants_of(taps->recorded->abis[0], "call"), site->call->name);
}

/* Each tap takes time to set and to remove, so a rare one waits until its call is named. */
static void add_call_taps(struct taps *taps, const struct site *site)
{
	const struct signature *call = site->call;
	bool is_named = *taps->recorded->choice, is_native = site->abi == taps->recorded->abis[0];
	int link = signature_find(call, KIND_BIT(LINK)),
	    argv = signature_find(call, KIND_BIT(ARGV));

	if (!syscall_is_chosen(taps->recorded->choice, call->name) || has_native_taps(taps, site))
		return;
	if (link >= 0 && reads_on_return(taps))
		add_link_tap(taps, site, link);
	if (!is_native && !is_named)
		return;
	add_strings_tap(taps, site,
			KIND_BIT(STRING) | KIND_BIT(ANSWER) |
				(is_named ? KIND_BIT(RARE_STRING) : 0));
	/* A probe follows only pointers of the kernel's own size. */
	if (argv >= 0 && is_native && (is_named || !(call->kinds & KIND_BIT(DIRFD))))
		add_argv_tap(taps, site, argv);
}

static void add_abi_taps(struct taps *taps, const struct architecture *abi,
			 const struct entry *entry)
{
	struct signatures all = signatures_of(abi);
	bool uses_socketcall = false;

	for (const struct signature *call = all.items; call < all.items + all.count; call++)
		uses_socketcall |= call->is_socketcall && call_is_recorded(taps->recorded, call);
	for (const struct signature *call = all.items; call < all.items + all.count; call++) {
		struct site site = {call, entry, abi};
		int packed = signature_find(call, KIND_BIT(PACKED));

		/* Only s390x's programs still use the packed mmap. */
		if (packed < 0)
			add_call_taps(taps, &site);
		else if (call->result != RESULT_ADDRESS
				 ? uses_socketcall || call_is_recorded(taps->recorded, call)
				 : abi->id == ARCH_S390X && call_is_recorded(taps->recorded, call))
			add_packed_tap(taps, &site, packed);
	}
}

/* Those of the chosen calls' arguments, and those that tell what the descriptors are. */
static uint64_t needed_kinds(const struct recorded_calls *recorded)
{
	uint64_t kinds = recorded->follows_descriptors ? KIND_BIT(PATH) | KIND_BIT(PAIR) : 0;

	for (size_t i = 0; i < ARRAY_SIZE(recorded->abis); i++) {
		struct signatures all = signatures_of(recorded->abis[i]);

		for (const struct signature *call = all.items; call < all.items + all.count; call++)
			kinds |= syscall_is_chosen(recorded->choice, call->name) ? call->kinds : 0;
	}
	return kinds;
}

/* Where no tap can read after a call, these find the commonest strings in the kernel's hands. */
static void add_copy_taps(struct taps *taps, uint64_t kinds)
{
	if (kinds & KIND_BIT(LINK)) {
		buffer_printf(&taps->location, "readlink_copy text=+0(%s):string",
			      taps->registers[2]);
		add_tap(taps, TAP_LINK, "", (tw_AddProbe){0});
		buffer_add_text(&taps->location, "d_path text=+0($retval):string");
		add_tap(taps, TAP_LINK, "proc", (tw_AddProbe){.on_return = true});
	}
	if (kinds & KIND_BIT(STRING)) {
		buffer_printf(&taps->location, "security_inode_getxattr text=+0(%s):string",
			      taps->registers[1]);
		add_tap(taps, TAP_ATTRIBUTE, "", (tw_AddProbe){0});
	}
}

static void add_shared_taps(struct taps *taps, uint64_t kinds)
{
	const char *const *registers = taps->registers;

	add_number_tap(taps, TAP_ENDED, "do_exit", "code");
	if (kinds & KIND_BIT(PATH))
		add_path_taps(taps);
	if (kinds & KIND_BIT(ARGV))
		add_started_taps(taps);
	if (kinds & KIND_BIT(ADDRESS))
		add_address_taps(taps);
	if (kinds & KIND_BIT(PEER))
		add_address_tap(taps, TAP_PEER, "move_addr_to_user", registers[0], registers[1],
				TAP_ADDRESS_SIZE);
	if (kinds & KIND_BIT(POLLED))
		add_polled_tap(taps);
	if (kinds & KIND_BIT(PAIR))
		add_number_tap(taps, TAP_INSTALLED, "fd_install", "fd");
	if (!reads_on_return(taps))
		add_copy_taps(taps, kinds);
}

void syscall_taps_add(struct buffer *frames, const struct recorded_calls *recorded,
		      bool keeps_arguments)
{
	const struct convention *convention = convention_of(recorded->abis[0]);

	if (!convention)
		return;
	struct taps taps = {.frames = frames,
			    .recorded = recorded,
			    .convention = convention,
			    .registers = convention->registers,
			    .long_size = recorded->abis[0]->word_size,
			    .keeps_arguments = keeps_arguments};

	add_shared_taps(&taps, needed_kinds(recorded));
	for (size_t i = 0; i < ARRAY_SIZE(recorded->abis); i++) {
		if (convention->entries[i].prefix)
			add_abi_taps(&taps, recorded->abis[i], &convention->entries[i]);
	}
	buffer_free(&taps.location);
}
