#pragma once

/* Reads the pages of a stack that its process has not touched, which perf cannot copy. */

#include <stddef.h>
#include <stdint.h>

/*
 * The caller knows that of the page at `address`. Those after it follow for as long as they are
 * shared with a parent or child, and so write-protected. Brings no page in; returns the bytes read.
 */
size_t untouched_pages_read(int pid, uint64_t address, uint8_t *out, size_t room);
/* If no page is there yet, reading has the kernel map its page of zeros, as for a debugger. */
void untouched_page_bring_in(int pid, uint64_t address);
