/* The lines of --version that name the libraries which both programs link. */
#pragma once

#include <stdbool.h>

/* Prints to stdout, past stdio's buffer. False if that fails. */
bool print_library_versions(void);
