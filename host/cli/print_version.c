#include "host/cli/print_version.h"

#include <bpf/libbpf.h>
#include <elfutils/libdwfl.h>
#include <lzma.h>
#include <sqlite3.h>
#include <stdio.h>
#include <zlib.h>

#include "common/util.h"
#include "common/versions.h"
#include "version.h"

/* libtraceevent, libdeflate and libiberty cannot be asked for theirs. */
static bool print_analyser_libraries(void)
{
	return dprintf(STDOUT_FILENO, "elfutils %s\nlibbpf %u.%u\nzlib %s\nliblzma %s\nSQLite %s\n",
		       dwfl_version(NULL), libbpf_major_version(), libbpf_minor_version(),
		       zlibVersion(), lzma_version_string(), sqlite3_libversion()) > 0;
}

bool print_version(struct error *error)
{
	return (dprintf(STDOUT_FILENO, "tracewire " TRACEWIRE_VERSION "\n") > 0 &&
		print_library_versions() && print_analyser_libraries()) ||
	       errno == EPIPE || fail_errno(error, "cannot write to stdout");
}
