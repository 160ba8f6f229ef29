#pragma once

/*
 * Copies the generated code around a sample, from which the host tells whether its function has a
 * frame at that moment. A piece travels once, and again if it changes.
 */

#include <stdint.h>

/* A piece is read at most once in a `round`. */
void jit_code_send(uint32_t pid, uint64_t address, uint64_t time, uint32_t round);
void jit_code_forget(void);
