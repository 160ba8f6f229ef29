/* %p and the letters that may follow it. */
#pragma once

#include "host/decode/text/conversion.h"

/* Whether it prints what the pointer points to, as %pI4 does, rather than its value. */
bool pointer_reads_memory(const struct conversion *conversion);
bool pointer_names_symbol(const struct conversion *conversion);
void pointer_print_value(const struct formats *formats, const struct conversion *conversion,
			 uint64_t address, struct buffer *out);
/* False if the memory is too short, or the conversion needs the kernel's own structures. */
bool pointer_print_memory(const struct formats *formats, const struct conversion *conversion,
			  struct bytes memory, struct buffer *out);

/* As %ps, or with `offset` as %pS. */
void print_symbol(const struct formats *formats, uint64_t address, bool offset, struct buffer *out);
/* A separator of '\0' is none. */
void print_hex_bytes(struct bytes bytes, char separator, struct buffer *out);
void print_bitmap(const struct formats *formats, struct bytes words, size_t bits,
		  struct buffer *out);
