/* Names the addresses of a recording: function, file, line and inlined callers. */
#pragma once

#include "host/decode/kallsyms.h"
#include "host/model/definition.h"
#include "host/model/target.h"

struct image_options {
	VECTOR(const char *) sysroots;
	VECTOR(const char *) debug_dirs;
	const char *vmlinux, *kallsyms;
	bool offline;	  /* do not ask debuginfod */
	bool python_only; /* stacks keep only their Python functions */
};

/* Whether the folders and the vmlinux that they name can be read. */
bool image_options_check(const struct image_options *options, struct error *error);

/* A place in the code. Interned, so it lives as long as its images and can be compared by id. */
struct stack_frame {
	uint32_t id;	      /* dense */
	uint32_t function_id; /* dense; shared by one function's frames, or one module's nameless
				 ones */
	uint64_t address;
	uint64_t function_offset;
	uint64_t instance; /* tells one inlined copy of a function from another; else 0 */
	const char *function, *module, *file; /* NULL: not known */
	unsigned line;
	bool inlined, kernel;
	struct definition definition;
	/* A resolved recording has none of these. */
	bool is_return;
	const struct mapping *mapping; /* of user code in a file */
	struct image *image;	       /* NULL unless a file that was found describes the code */
	uint64_t image_address;	       /* a return address's lies inside its call */
};

/* Innermost first: inlined functions, then the real one. Never empty. */
struct inline_chain {
	const struct stack_frame *const *frames;
	size_t count;
};

/* The function that the others of the chain are inlined into. */
static inline const struct stack_frame *real_frame(struct inline_chain chain)
{
	return chain.frames[chain.count - 1];
}

/* Finds and reads the ELF and debug files of one timeline. For one thread. */
struct images;

/* Fails if an option names something unusable. The options must outlive it. */
struct images *images_new(const struct image_options *options, struct error *error);
void images_free(struct images *images);

/* A return address is looked up one byte earlier, inside its call. */
struct inline_chain images_kernel_chain(struct images *images, struct target *target,
					uint64_t address, bool is_return);
struct inline_chain images_user_chain(struct images *images, struct target *target,
				      const struct address_space *space, uint64_t address,
				      bool is_return);

/* The function as the kernel names it. Opens no file if kallsyms knows the address. */
bool images_kernel_symbol(struct images *images, struct target *target, uint64_t address,
			  struct kernel_symbol *symbol);

struct image_status {
	const struct target *target;
	const char *path, *build_id;
	const char *served_by, *debug_file; /* NULL: none */
	const char *problem;		    /* what is wrong or missing, and where was searched */
};

/* The images that were needed so far. Valid until the next call on `images`. */
const struct image_status *images_status(struct images *images, size_t *count);
