#pragma once

/* Sends the kernel's files that a host needs, such as formats and symbols. */

#include "common/frame.h"

/* Sends the contents, or an open file, in parts. */
void kernel_file_send_bytes(const tw_KernelFile *about, struct bytes contents);
void kernel_file_send_fd(const tw_KernelFile *about, int fd);
/* False if it cannot be opened. */
bool kernel_file_send(const tw_KernelFile *about, int dir, const char *path);

#define KERNEL_FILE(which) (&(tw_KernelFile){.kind = tw_KernelFile_Kind_##which})

/* Changes when a module is loaded or removed. */
uint32_t kernel_modules_hash(void);
void kernel_modules_send(bool with_build_ids);
