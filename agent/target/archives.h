/* Finds a library that is mapped from the middle of a zip file, as Android's loader does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct archive_member {
	uint64_t start, size; /* of its contents */
	char name[256];
};

/* The uncompressed member that holds an offset. False if there is none, or this is no zip file. */
bool archive_member_at(int fd, uint64_t file_size, uint64_t offset, struct archive_member *member);
