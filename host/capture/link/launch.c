#include "host/capture/link/launch.h"

#include <ctype.h>
#include <poll.h>
#include <stdio.h>

#include "host/base/files.h"
#include "host/capture/link/agents.h"
#include "host/capture/link/spawned.h"
#include "host/capture/signals.h"

enum {
	/* A login script may print things first. */
	MAX_GREETING = 64 << 10,
	SIGNAL_CHECK_MS = 100
};

static const char script[] = {
#include "host/capture/link/launch.sh.inc"
};

void launch_add_script(struct buffer *text)
{
	for (const char *line = script; *line;) {
		line += strspn(line, "\t");
		size_t length = strcspn(line, "\n") + 1;

		if (!strchr("#\n", *line))
			buffer_add(text, line, length);
		line += length;
	}
}

void launch_add_command(struct buffer *command, const struct target_options *options)
{
	AUTO(buffer_free) struct buffer text = {0};

	launch_add_script(&text);
	buffer_add_text(command, "sh -c 'eval \"$(printf \"$1\")\"' sh '");
	/* Even within quotes, csh takes exception to a line end and to "!". */
	for (const char *at = buffer_text(&text); *at; at++) {
		if (strchr("\n!'\\%", *at))
			buffer_printf(command, "\\%03o", *at);
		else
			buffer_add_char(command, *at);
	}
	buffer_printf(command, "' %s %s",
		      options->no_sudo	  ? "never"
		      : options->ask_sudo ? "ask"
					  : "try",
		      options->as_root ? "root" : "login");
}

bool launch_read_agent(const char *prompt, const struct target_options *options,
		       struct buffer *agent, struct error *error)
{
	if (!starts_with(prompt, "machine "))
		return fail(
			error,
			"no directory there is both writable and allowed to run programs; log in as root, or install tracewire-agent and use exec:");
	const char *machine = prompt + strlen("machine ");

	for (const char *at = machine; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '_')
			return fail(error, "'%s' is not the name of an architecture", machine);
	AUTO_FREE char *path =
		options->agent ? duplicate_text(options->agent) : agent_find(machine, error);

	return path && read_whole_file(path, agent, error);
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
		const char *prompt = strstr(buffer_text(line), LAUNCH_PROMPT);

		if (prompt)
			return prompt + strlen(LAUNCH_PROMPT);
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

static bool send_agent(int to, struct bytes agent, struct error *error)
{
	dprintf(to, "%zu\n", agent.size);
	for (size_t sent = 0; sent < agent.size;) {
		ssize_t count = write(to, agent.data + sent, agent.size - sent);

		if (count <= 0)
			return fail_errno(error, "cannot copy the agent to the target");
		sent += (size_t)count;
	}
	return true;
}

static bool converse(struct transport *transport, const char *check, struct error *error)
{
	const struct child *child = transport->state;
	AUTO(buffer_free) struct buffer line = {0}, agent = {0};
	const char *prompt = read_prompt(child->from_fd, &line);

	/* Only when asked to: a target must not be able to fish for a password. */
	if (prompt && transport->options->ask_sudo && strcmp(prompt, "password") == 0) {
		if (!send_password(child->to_fd, transport->rest, error))
			return false;
		prompt = read_prompt(child->from_fd, &line);
	}
	if (signals_interrupts())
		return fail(error, "interrupted");
	if (!prompt)
		return fail(error, "the login failed; check that `%s` gives a shell", check);
	return launch_read_agent(prompt, transport->options, &agent, error) &&
	       send_agent(child->to_fd, buffer_bytes(&agent), error);
}

bool launch_through(struct transport *transport, char *const *client, const char *check,
		    struct link *link, struct error *error)
{
	struct child *child = transport->state;

	if (!child_start(child, client, -1, error))
		return false;
	if (converse(transport, check, error)) {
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
