#include "host/capture/link/keys.h"

#include "common/secrets.h"
#include "common/util.h"
#include "host/base/memory.h"

char *default_key_path(struct error *error)
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	if (config && *config)
		return format_text("%s/tracewire/key", config);
	if (home && *home)
		return format_text("%s/.config/tracewire/key", home);
	fail(error, "neither XDG_CONFIG_HOME nor HOME is set, so name a key file");
	return NULL;
}

/* The first call takes it out of the environment, before any process is started. */
static const char *key_from_environment(void)
{
	static char *text;
	const char *value = getenv(KEY_VARIABLE);

	if (value) {
		free(text);
		text = duplicate_text(value);
		erase_variable(KEY_VARIABLE);
	}
	return text;
}

bool key_find(struct key *key, const char *key_file, struct error *error)
{
	const char *text = key_from_environment();

	if (key_file)
		return key_load(key, key_file, error);
	if (text && *text)
		return key_parse(key, text, error) || fail_within(error, KEY_VARIABLE);
	AUTO_FREE char *path = default_key_path(error);

	if (path && access(path, F_OK) != 0)
		return fail(
			error,
			"no key: give the agent's with --key-file or TRACEWIRE_KEY, or keep it in %s",
			path);
	return path && key_load(key, path, error);
}

void key_hide_from_children(void)
{
	key_from_environment();
}
