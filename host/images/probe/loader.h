/* Finds a program or library on a target by the name that a user gave. */
#pragma once

#include "host/images/elf/elf_file.h"
#include "host/images/probe/probe.h"

/* A file on a target, with a copy of it on this machine. */
struct target_file {
	char *path; /* with its links resolved */
	struct elf_file *copy;
};

/* Finds the object on the target, as the loader or the shell there would. */
bool loader_find(const struct probe_target *target, const char *object, struct target_file *file,
		 struct error *error);
void target_file_free(struct target_file *file);
