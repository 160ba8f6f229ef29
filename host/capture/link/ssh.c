#include "host/capture/link/ssh.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "host/base/quantity.h"
#include "host/base/strings.h"
#include "host/capture/link/agents.h"
#include "host/capture/link/spawned.h"
#include "host/capture/signals.h"

#define PROMPT "tracewire: "

enum {
	/* A login script may print things first. */
	MAX_GREETING = 64 << 10,
	SIGNAL_CHECK_MS = 100
};

static const char launch_script[] = {
#include "host/capture/link/ssh_launch.sh.inc"
};

/* Cuts the port off [USER@]HOST[:PORT], and an IPv6 address's brackets. */
static bool split_destination(char *text, char **port, struct error *error)
{
	char *host = strrchr(text, '@') ? strrchr(text, '@') + 1 : text;
	char *bracket = *host == '[' ? strchr(host, ']') : NULL;
	char *colon = strchr(bracket ? bracket : host, ':');
	uint64_t number;

	*port = NULL;
	if (colon && !strchr(colon + 1, ':')) {
		*colon = '\0';
		*port = colon + 1;
		if (!parse_count(*port, &number) || !number || number > UINT16_MAX)
			return fail_usage(error, "'%s' is not a port", *port);
	}
	if (bracket) {
		*bracket = '\0';
		memmove(host, host + 1, strlen(host));
	}
	if (!*host || *text == '-')
		return fail_usage(error, "name a host, as in ssh://root@board");
	return true;
}

static bool start_ssh(struct child *child, const char *destination,
		      const struct target_options *options, struct error *error)
{
	AUTO_FREE char *host = duplicate_text(destination);
	AUTO(buffer_free) struct buffer remote = {0};
	const char *client = getenv("TRACEWIRE_SSH");
	char *port;

	if (!split_destination(host, &port, error))
		return false;
	AUTO_FREE char *local = format_text("exec %s \"$@\"", client && *client ? client : "ssh");

	buffer_add_text(&remote, "sh -c 'eval \"$1\"' sh ");
	text_add_shell_word(&remote, launch_script);
	buffer_add_text(&remote, options->no_sudo ? " never" : options->ask_sudo ? " ask" : " try");
	buffer_add_text(&remote, options->as_root ? " root" : " login");
	char *with_port[] = {"sh", "-c", local, "sh", "-T", "-p", port, host, buffer_text(&remote),
			     NULL};
	char *plain[] = {"sh", "-c", local, "sh", "-T", host, buffer_text(&remote), NULL};

	return child_start(child, port ? with_port : plain, -1, error);
}

/* Byte by byte, since the agent's frames follow on the same pipe. */
static const char *read_prompt(int fd, struct buffer *line)
{
	line->size = 0;
	for (size_t total = 0; total < MAX_GREETING && !signals_interrupts();) {
		char c;

		if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, SIGNAL_CHECK_MS) <= 0)
			continue;
		if (read(fd, &c, 1) != 1)
			break;
		total++;
		if (c != '\n') {
			buffer_add_char(line, c);
			continue;
		}
		const char *prompt = strstr(buffer_text(line), PROMPT);

		if (prompt)
			return prompt + strlen(PROMPT);
		line->size = 0;
	}
	return NULL;
}

static bool send_password(int fd, const char *destination, struct error *error)
{
	AUTO_FREE char *question = format_text("Password for sudo on %s: ", destination);
	char *password = getpass(question);

	if (!password)
		return fail_errno(error, "cannot read a password for sudo");
	bool sent = dprintf(fd, "%s\n", password) > 0;

	explicit_bzero(password, strlen(password));
	return sent || fail_errno(error, "cannot pass the password to sudo");
}

static bool send_agent(int to, const char *machine, const char *chosen, struct error *error)
{
	struct stat status;

	for (const char *at = machine; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '_')
			return fail(error, "'%s' is not the name of an architecture", machine);
	AUTO_FREE char *path = chosen ? duplicate_text(chosen) : agent_find(machine, error);

	if (!path)
		return false;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) != 0)
		return fail_errno(error, "cannot read %s", path);
	dprintf(to, "%lld\n", (long long)status.st_size);
	for (off_t offset = 0; offset < status.st_size;)
		if (sendfile(to, fd, &offset, (size_t)(status.st_size - offset)) <= 0)
			return fail_errno(error, "cannot copy %s to the target", path);
	return true;
}

static bool converse(struct child *child, const char *destination,
		     const struct target_options *options, struct error *error)
{
	AUTO(buffer_free) struct buffer line = {0};
	const char *prompt = read_prompt(child->from_fd, &line);

	/* Only when asked to: a target must not be able to fish for a password. */
	if (prompt && options->ask_sudo && strcmp(prompt, "password") == 0) {
		if (!send_password(child->to_fd, destination, error))
			return false;
		prompt = read_prompt(child->from_fd, &line);
	}
	if (signals_interrupts())
		return fail(error, "interrupted");
	if (!prompt)
		return fail(error, "the login failed; check that `ssh ssh://%s` gives a shell",
			    destination);
	if (!starts_with(prompt, "machine "))
		return fail(
			error,
			"no directory there is both writable and allowed to run programs; log in as root, or install tracewire-agent and use exec:");
	return send_agent(child->to_fd, prompt + strlen("machine "), options->agent, error);
}

static bool open_ssh(struct transport *transport, struct link *link, struct error *error)
{
	struct child *child = transport->state;

	if (!start_ssh(child, transport->rest, transport->options, error))
		return false;
	if (converse(child, transport->rest, transport->options, error)) {
		spawned_take_link(transport, link);
		return true;
	}
	close_at(&child->to_fd);
	close_at(&child->from_fd);
	if (signals_interrupts())
		kill(child->pid, SIGTERM);
	child_reap(child);
	return false;
}

const struct transport_kind ssh_transport = {.init = spawned_init,
					     .open = open_ssh,
					     .advise = spawned_advise,
					     .release = spawned_release};
