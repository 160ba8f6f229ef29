/* The agent's command line, and its life between sessions. */
#include <sys/prctl.h>

#include "agent/command/command.h"
#include "agent/command/login.h"
#include "agent/link/hosts.h"
#include "agent/link/serial.h"
#include "agent/link/sockets.h"
#include "agent/plan.h"
#include "agent/query.h"
#include "agent/session/session.h"
#include "agent/system/affinity.h"
#include "agent/system/files.h"
#include "agent/system/signals.h"
#include "agent/system/undo.h"
#include "agent/target/images.h"
#include "common/secrets.h"
#include "common/versions.h"
#include "config.h"
#include "version.h"

enum {
	EXIT_USAGE = 2
};

static const char usage[] =
	"usage: tracewire-agent --listen tcp://[ADDR]:PORT | vsock://:PORT [--key-file FILE]\n"
	"       tracewire-agent --connect tcp://HOST:PORT | vsock://CID:PORT --key-file FILE\n"
	"       tracewire-agent --serial DEVICE[?baud=N] --key-file FILE\n"
	"       tracewire-agent --stdio [--login PID] | --console\n"
	"       tracewire-agent --plan FILE --output FILE\n"
	"       tracewire-agent --restore | --version\n";

struct options {
	const char *listen, *connect, *serial, *key_file, *plan, *output, *login;
	const char *stdio, *console, *restore, *help, *version;
};

static const struct option_row {
	const char *name;
	size_t offset;
	bool has_value;
} option_rows[] = {
	{"--listen", offsetof(struct options, listen), true},
	{"--connect", offsetof(struct options, connect), true},
	{"--serial", offsetof(struct options, serial), true},
	{"--console", offsetof(struct options, console), false},
	{"--key-file", offsetof(struct options, key_file), true},
	{"--plan", offsetof(struct options, plan), true},
	{"--output", offsetof(struct options, output), true},
	{"--login", offsetof(struct options, login), true},
	{"--restore", offsetof(struct options, restore), false},
	{"--stdio", offsetof(struct options, stdio), false},
	{"--help", offsetof(struct options, help), false},
	{"-h", offsetof(struct options, help), false},
	{"--version", offsetof(struct options, version), false},
};

static const struct option_row *find_option(const char *word)
{
	size_t length = strcspn(word, "=");

	for (const struct option_row *row = option_rows;
	     row < option_rows + ARRAY_SIZE(option_rows); row++) {
		if (strlen(row->name) == length && starts_with(word, row->name))
			return row;
	}
	return NULL;
}

static bool parse_options(char **words, struct options *options, struct error *error)
{
	while (*words) {
		const char *word = *words++, *equals = strchr(word, '=');
		const struct option_row *row = find_option(word);

		if (!row)
			return fail_usage(error, "unknown option '%s'", word);
		if (row->has_value && !equals && !*words)
			return fail_usage(error, "%s needs a value", word);
		*(const char **)((char *)options + row->offset) = !row->has_value ? word
								  : equals	  ? equals + 1
										  : *words++;
	}
	if (options->help || options->version || options->restore)
		return true;
	int ways = !!options->listen + !!options->connect + !!options->serial + !!options->stdio +
		   !!options->console + !!options->output;

	if (ways != 1)
		return fail_usage(
			error,
			"give one of --listen, --connect, --serial, --stdio, --console and --output");
	return !options->plan == !options->output ||
	       fail_usage(error, "--plan and --output go together");
}

/* Started from init, the agent may have no standard descriptors, and must not reuse their numbers.
 */
static void fill_standard_descriptors(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		continue;
	close_at(&fd);
}

static void serve_sessions(void)
{
	struct request request;
	tw_Failure failure;

	while (hosts_remain() && !signals_exiting()) {
		if (hosts_take_request(&request)) {
			session_run(&request, &failure);
			request_free(&request);
			continue;
		}
		/* Held files would keep their file systems from being unmounted. */
		if (CONFIG_PERF && !hosts_connected())
			images_forget();
		if (CONFIG_COMMANDS)
			command_reap_strays();
		hosts_idle(250 * MILLISECOND);
	}
}

static bool print_version(void)
{
	return dprintf(STDOUT_FILENO, "tracewire-agent " TRACEWIRE_VERSION "\n") > 0 &&
	       print_library_versions();
}

static bool open_serial(const struct options *options, struct error *error)
{
	static struct key key;

	if (!CONFIG_LINK_SERIAL)
		return fail(error,
			    "cannot use a serial port: rebuild the agent with CONFIG_LINK_SERIAL");
	if (options->console)
		return serial_use_console(error);
	if (!options->key_file)
		return fail_usage(
			error, "--serial needs --key-file; make one with `tracewire keygen FILE`");
	return key_load(&key, options->key_file, error) &&
	       serial_listen(options->serial, &key, error);
}

static bool open_links(const struct options *options, struct error *error)
{
	if (options->stdio) {
		hosts_use_pipes(STDIN_FILENO, STDOUT_FILENO);
		return true;
	}
	if (options->serial || options->console)
		return open_serial(options, error);
	if (!CONFIG_TLS)
		return fail(
			error,
			"cannot use sockets: rebuild the agent with CONFIG_LINK_TCP or CONFIG_LINK_VSOCK");
	return sockets_open(options->listen ? options->listen : options->connect, options->listen,
			    options->key_file, error);
}

static bool run(const struct options *options, struct error *error)
{
	if (options->help || options->version)
		return (options->help ? dprintf(STDOUT_FILENO, "%s", usage) > 0
				      : print_version()) ||
		       fail_errno(error, "cannot write to stdout");
	prctl(PR_SET_NAME, options->restore ? "tracewire-undo" : "tracewire-agent");
	fill_standard_descriptors();
	if (CONFIG_ISOLATION)
		affinity_leave_isolated_cpus();
	if (options->restore) {
		undo_after_kill();
		return true;
	}
	if (CONFIG_COMMANDS && options->login && !login_adopt(options->login, error))
		return false;
	erase_variable(KEY_VARIABLE);
	signals_install();
	descriptor_limit_raise();
	undo_abandoned();
	if (options->output && CONFIG_OUTPUT_FILE)
		return plan_run(options->plan, options->output, error);
	if (options->output)
		return fail(error,
			    "cannot use --output: rebuild the agent with CONFIG_OUTPUT_FILE");
	hosts_answer_with(query_answer);
	if (!open_links(options, error))
		return false;
	serve_sessions();
	if (CONFIG_LINK_SERIAL)
		serial_close();
	return true;
}

int main(int argc, char **argv)
{
	struct options options = {0};
	struct error error = {0};

	if (parse_options(argv + (argc > 0), &options, &error) && run(&options, &error))
		return EXIT_SUCCESS;
	dprintf(STDERR_FILENO, "tracewire-agent: %s\n%s", error.text, error.usage ? usage : "");
	return error.usage ? EXIT_USAGE : EXIT_FAILURE;
}
