#include "common/versions.h"

#include <pb.h>
#include <stdio.h>
#include <xxhash.h>

#include "common/util.h"
#include "config.h"

#if CONFIG_TLS
#include <mbedtls/version.h>
#endif
#if CONFIG_COMPRESS_LZ4
#include <lz4.h>
#endif
#if CONFIG_COMPRESS_ZSTD
#include <zstd.h>
#endif

/* A board's sysroot says which of Debian's source packages it was built from. */
#if __has_include(<debian_versions.h>)
#include <debian_versions.h>
#define ORIGIN(package) " (Debian " DEBIAN_VERSION_##package ")"
#else
#define ORIGIN(package) ""
#endif

/* `number` has a digit each for the major, minor and patch versions, in this base. */
static bool print_library(const char *name, unsigned number, unsigned base, const char *origin)
{
	return dprintf(STDOUT_FILENO, "%s %u.%u.%u%s\n", name, number / base / base,
		       number / base % base, number % base, origin) > 0;
}

/* A shared library may have been updated since the build, so each is asked if it can be. */
bool print_library_versions(void)
{
	bool printed = true;

#ifdef MBEDTLS_VERSION_C
	printed &=
		print_library("Mbed TLS", mbedtls_version_get_number() >> 8, 256, ORIGIN(mbedtls));
#elif CONFIG_TLS
	printed &= print_library("Mbed TLS", MBEDTLS_VERSION_NUMBER >> 8, 256, ORIGIN(mbedtls));
#endif
#if CONFIG_COMPRESS_LZ4
	printed &= print_library("LZ4", (unsigned)LZ4_versionNumber(), 100, ORIGIN(lz4));
#endif
#if CONFIG_COMPRESS_ZSTD
	printed &= print_library("zstd", ZSTD_versionNumber(), 100, ORIGIN(libzstd));
#endif
	printed &= print_library("xxHash", XXH_versionNumber(), 100, ORIGIN(xxhash));
	printed &= dprintf(STDOUT_FILENO, "nanopb %s%s\n", &NANOPB_VERSION[strlen("nanopb-")],
			   ORIGIN(nanopb)) > 0;
#ifdef MUSL_VERSION
	printed &= dprintf(STDOUT_FILENO, "musl %s\n", MUSL_VERSION ORIGIN(musl)) > 0;
#endif
	return printed;
}
