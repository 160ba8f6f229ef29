#include "host/images/find/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include "host/base/memory.h"
#include "host/base/text.h"

#define LIBRARY "libdebuginfod.so.1"
#define LOAD(library, function) ((__typeof__(&(function)))dlsym(library, #function))

struct debuginfod {
	void *library;
	debuginfod_client *client;
};

struct debuginfod *debuginfod_connect(void)
{
	static bool warned;
	const char *urls = getenv("DEBUGINFOD_URLS");

	if (!urls || !urls[strspn(urls, " ")])
		return NULL;

	struct debuginfod connection = {.library = dlopen(LIBRARY, RTLD_LAZY)};

	if (connection.library)
		connection.client = LOAD(connection.library, debuginfod_begin)();
	if (connection.client)
		return duplicate(&connection, sizeof(connection));
	if (!warned)
		warn_user("DEBUGINFOD_URLS is set, but " LIBRARY " cannot be loaded; install it");
	warned = true;
	return NULL;
}

char *debuginfod_fetch(struct debuginfod *debuginfod, const tw_FileIdentity *identity,
		       bool debug_file)
{
	char *path = NULL;
	AUTO_CLOSE int fd = (debug_file ? LOAD(debuginfod->library, debuginfod_find_debuginfo)
					: LOAD(debuginfod->library, debuginfod_find_executable))(
		debuginfod->client, identity->build_id.bytes, identity->build_id.size, &path);

	return fd >= 0 ? path : NULL;
}

char *debuginfod_fetch_source(struct debuginfod *debuginfod, const tw_FileIdentity *identity,
			      const char *name)
{
	char *path = NULL;
	AUTO_CLOSE int fd = LOAD(debuginfod->library, debuginfod_find_source)(
		debuginfod->client, identity->build_id.bytes, identity->build_id.size, name, &path);

	return fd >= 0 ? path : NULL;
}

void debuginfod_disconnect(struct debuginfod *debuginfod)
{
	if (debuginfod)
		LOAD(debuginfod->library, debuginfod_end)(debuginfod->client);
	free(debuginfod);
}
