/* Finds the binary and the debug file that match an image of the target. */
#pragma once

#include "host/base/buffer.h"
#include "host/images/elf/elf_file.h"
#include "host/images/images.h"

/* Looks for files in the places that the options name, then in caches and on this machine. */
struct finder {
	const struct image_options *options;
	VECTOR(struct listed_file) listing; /* all under the options' directories, once needed */
	bool listed;
	struct debuginfod *debuginfod;
};

struct wanted_image {
	const tw_Target *target;
	const char *path;	  /* on the target, or a name in brackets */
	tw_FileIdentity identity; /* all zero if the recording does not say */
	/* For an image that has no path. */
	const char *name;		/* what the name of its file starts with */
	const char *const *usual_paths; /* ends in NULL */
	bool debug_only;		/* its code is not needed */
	/* Without an identity: whether a file at a likely path is the right one. NULL: yes. */
	bool (*accept)(void *context, const struct elf_file *file);
	void *context;
};

struct found_files {
	struct elf_file *binary, *debug; /* either may be NULL, and they may be the same */
	char *mismatch;			 /* says which file in the user's directories is wrong */
	struct buffer searched;		 /* the places, in words */
};

/* Adds to what `found` already has. */
void finder_search(struct finder *finder, const struct wanted_image *wanted,
		   struct found_files *found);
/* The file with which dwz made a debug file share its DWARF. NULL if none is needed or found. */
struct elf_file *finder_shared_dwarf(struct finder *finder, const struct elf_file *debug,
				     bool *needed);
void finder_free(struct finder *finder);
/* A copy on this machine that is as good as the target's file, or NULL. */
struct elf_file *find_local_binary(const struct image_options *options, const tw_Target *target,
				   const char *path, const tw_FileIdentity *identity);

/* Takes the file over, and keeps it if it is the wanted image and adds something. */
void found_files_offer(struct found_files *found, const struct wanted_image *wanted,
		       struct elf_file *file);
void found_files_free(struct found_files *found);

/* A target's path under a sysroot, with links resolved as the target would. The caller frees it. */
char *path_in_root(const char *root, const char *path);
/* Whether the recording was made on this machine, so that its paths mean the same here. */
bool is_this_machine(const tw_Target *target);
