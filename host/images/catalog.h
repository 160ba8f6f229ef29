/* The inside of `struct images`, for the files of this folder and for the unwinder. */
#pragma once

#include "host/images/frames.h"
#include "host/images/jit_process.h"

#define KERNEL_MODULE_NAME "[kernel]"

struct images {
	struct finder finder;
	struct frame_table frames;
	VECTOR(struct image *) all; /* in the order that they were needed */
	VECTOR(struct image_status) status;

	struct interner image_keys, placement_keys;
	struct map by_key;     /* images, by the number of their interned key */
	struct map by_file;    /* images, by mapped file and word size */
	struct map placements; /* by the number of their interned key */
	struct map kernels;    /* by target */
	struct jit_processes jit;
	struct kallsyms *given_kallsyms;
};

/* Lists a new image, which has no files yet. */
struct image *images_add(struct images *images, const struct target *target,
			 const struct wanted_image *wanted);

/* Where an address of a process lies. */
struct code_site {
	const struct mapping *mapping; /* NULL: nothing executable is there */
	struct image *image;	       /* NULL: no file backs it, as with JIT code */
	bool located;		       /* the image was found and holds the address */
	uint64_t address;	       /* the image's own */
};

struct code_site images_site(struct images *images, const struct target *target,
			     const struct address_space *space, uint64_t address);

void kernel_free(void *pointer);
/* Why kernel frames of this target have no names, or NULL. */
const char *kernel_problem(struct images *images, const struct target *target);
/* Tells on stderr of files that were wrong, and of names that are missing. */
void images_summarize(struct images *images);
