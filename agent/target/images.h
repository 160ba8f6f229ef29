#pragma once

/*
 * The code that traced processes map. Each file is identified once and held open, so that the host
 * can fetch it after its process or container has gone, and can fetch nothing else this way.
 */

#include "common/frame.h"

/* Forgets the last session's files, and sends the agent's own vDSO. */
void images_begin(void);
/* Call before sending the map. build_id is the kernel's, if it gave one in place of the inode. */
void images_note(const tw_Map *map, const char *path, struct bytes build_id);

/* A new descriptor that stands at the start of a MappedFile, or -1. */
int images_open_file(uint32_t index);
/* How much may be read from there. */
uint64_t images_file_limit(uint32_t index);
void images_forget(void);
