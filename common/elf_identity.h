#pragma once

/* Tells one build of an ELF file from another, in the same way on both ends. */

#include "common/cursor.h"
#include "common/wire.pb.h"

/*
 * Gives an ELF file's size and build-id or, without one, a hash of its executable segments, which
 * stripping does not change. Either class and byte order. False if it is not an ELF file.
 */
bool elf_identify(int fd, tw_FileIdentity *identity);
/* The same for one that lies within another file. */
bool elf_identify_part(int fd, uint64_t start, uint64_t size, tw_FileIdentity *identity);
/* The build-id among a run of notes; empty if there is none. */
struct bytes elf_notes_build_id(struct bytes notes, bool big_endian);
