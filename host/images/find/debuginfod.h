/* Fetches programs and debug files from debuginfod servers. */
#pragma once

#include "common/wire.pb.h"

/* The library is loaded only when it has servers: it brings in curl, which slows every start. */
struct debuginfod;

/* NULL if $DEBUGINFOD_URLS is empty or the library is not installed. */
struct debuginfod *debuginfod_connect(void);
/* A path in debuginfod's own cache, or NULL. The caller frees it. */
char *debuginfod_fetch(struct debuginfod *debuginfod, const tw_FileIdentity *identity,
		       bool debug_file);
/* The same for a source file, by its path in the debug information. */
char *debuginfod_fetch_source(struct debuginfod *debuginfod, const tw_FileIdentity *identity,
			      const char *name);
void debuginfod_disconnect(struct debuginfod *debuginfod);
