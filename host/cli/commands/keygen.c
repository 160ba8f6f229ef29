/* `tracewire keygen`: makes a key for socket links. */
#include <fcntl.h>
#include <stdio.h>

#include "host/base/files.h"
#include "host/base/text.h"
#include "host/capture/link/keys.h"
#include "host/cli/command.h"
#include "host/cli/options/options.h"

static bool write_key(const char *path, struct error *error)
{
	char text[KEY_TEXT_SIZE];
	struct key key;

	if (!key_generate(&key, error))
		return false;
	key_format(&key, text);
	if (strcmp(path, "-") == 0)
		return dprintf(STDOUT_FILENO, "%s\n", text) > 0 ||
		       fail_errno(error, "cannot write to stdout");
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 && errno == EEXIST)
		return fail(error,
			    "%s exists, and agents may use it; remove it first to replace it",
			    path);
	if (fd < 0)
		return fail_errno(error, "cannot create %s", path);
	if (dprintf(fd, "%s\n", text) != KEY_TEXT_SIZE) {
		fail_errno(error, "cannot write %s", path);
		unlink(path);
		return false;
	}
	warn_user("wrote %s; copy it to the target for `tracewire-agent --key-file`", path);
	return true;
}

static bool write_own_key(struct error *error)
{
	AUTO_FREE char *path = default_key_path(error);

	return path && make_parent_directories(path, error) && write_key(path, error);
}

static int run(int argc, char **argv, struct error *error)
{
	static const struct usage usage = {
		.synopsis = "tracewire keygen [FILE]",
		.description =
			"Writes a new key for socket links, readable only by you. Without FILE it is\n"
			"your own key, which is used whenever no other is named. - is stdout.",
		.examples = "  tracewire keygen\n"
			    "  tracewire keygen board.key\n",
	};
	struct operands files;

	if (!options_parse(&usage, argc, argv, &files, error))
		return exit_status_of(error);
	if (files.count > 1) {
		fail_usage(error, "keygen writes one file");
		return EXIT_USAGE;
	}
	return (files.count ? write_key(files.words[0], error) : write_own_key(error)) ? 0 : 1;
}

const struct command command_keygen = {"keygen", "Make a key for socket links", run};
