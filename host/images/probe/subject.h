/* What a probe goes into, and the places in it that were chosen. */
#pragma once

#include "host/images/image.h"
#include "host/images/probe/abi.h"

struct inlined_copy {
	Dwarf_Die copy, real_function;
};

typedef VECTOR(struct inlined_copy) copy_list;

/* A program or library, the kernel, or one of its modules. */
struct subject {
	const char *name; /* a path on the target, or words for a message */
	const tw_Target *target;
	bool is_kernel;
	const char *module;
	struct image *image;	   /* NULL for a kernel that is known by kallsyms alone */
	struct debug_info *source; /* NULL without DWARF */
	struct symbols *symbols;   /* the image's, or else `running` */
	struct symbols *running;   /* from kallsyms; a symbol's `file` is its module */
	copy_list *copies;	   /* all in `source`, once one probe has needed them */
	enum architecture_id architecture;
	const struct abi *abi;
	struct arena *arena; /* for all text that is made along the way */
};

#define LAST_VIEW UINT32_MAX

/* One address to probe. */
struct site {
	const char *name;   /* of the function, line or static probe; it names the event */
	const char *source; /* FILE:LINE of the function's definition, if that is known */
	uint64_t address;
	unsigned view; /* which of the line table's rows at that address */
	unsigned line; /* if it was chosen by line */
	const struct symbol *symbol;

	bool is_entry;	  /* a call leads here */
	bool is_clone;	  /* of a function whose parameters the compiler may have changed */
	bool as_compiled; /* the user named that very clone */
	bool is_inlined;
	bool on_return;

	bool is_described; /* by these two: the function, inlined or not, and the real one */
	Dwarf_Die scope, function;

	const char *verbatim; /* a place that only the kernel can look up */
	/* Of a static probe. */
	const char *operands;
	uint64_t semaphore;
};

typedef VECTOR(struct site) site_list;

static inline void site_list_free(site_list *sites)
{
	vector_free(sites);
}

/* Go has a calling convention of its own, and moves its stacks. */
static inline bool site_is_go(const struct subject *subject, const struct site *site)
{
	return !subject->is_kernel && (!site->symbol || strchr(site->symbol->name, '.')) &&
	       elf_has_section(subject->image->files.binary->elf, ".go.buildinfo");
}

/* What would give the subject its DWARF, as the end of a sentence. */
static inline const char *subject_debug_advice(const struct subject *subject)
{
	const char *mismatch = subject->image ? subject->image->files.mismatch : NULL;
	const char *advice =
		!subject->is_kernel
			? "name its debug file's directory with --debug-dir or --sysroot"
		: subject->module ? "name the module's directory with --debug-dir"
				  : "name the kernel's file with --vmlinux";

	return mismatch ? arena_printf(subject->arena, "%s; %s", advice, mismatch) : advice;
}
