#include "host/base/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "host/base/text.h"

enum {
	BAR_WIDTH = 24
};

#define ERASE_LINE "\r\033[K"

/* There is one terminal, so its state is the program's. */
static struct {
	pid_t pid;
	int fd;
} pager;

static struct {
	uint64_t due;
	bool drawn, ended;
} progress;

static bool understands_escapes(int fd)
{
	const char *term = getenv("TERM");

	return term && strcmp(term, "dumb") != 0 && isatty(fd);
}

bool terminal_wants_colour(int fd)
{
	const char *no_colour = getenv("NO_COLOR");

	return (!no_colour || !*no_colour) && understands_escapes(fd);
}

void style_add(struct buffer *out, bool colour, enum style style)
{
	static const char *const sequences[] = {
		[STYLE_PLAIN] = "\033[m",   [STYLE_BOLD] = "\033[1m",
		[STYLE_DIM] = "\033[2m",    [STYLE_RED] = "\033[31m",
		[STYLE_GREEN] = "\033[32m", [STYLE_YELLOW] = "\033[33m",
		[STYLE_BLUE] = "\033[34m",  [STYLE_MAGENTA] = "\033[35m",
		[STYLE_CYAN] = "\033[36m",
	};

	if (colour)
		buffer_add_text(out, sequences[style]);
}

/* The pager owns the keyboard, so the shell must not get it back before the pager has ended. */
static void close_pager_and_die(int signal_number)
{
	pager_close();
	(void)raise(signal_number);
}

static bool spawn_pager(char *command, int input)
{
	char *shell[] = {"sh", "-c", command, NULL}, *less[] = {"less", NULL};
	char **arguments = command ? shell : less;
	posix_spawn_file_actions_t actions;

	/* Quit if one screen is enough, pass colours, do not fold lines, leave the text behind. */
	setenv("LESS", "FRSX", false);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	int failure = posix_spawnp(&pager.pid, arguments[0], &actions, NULL, arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	if (failure)
		pager.pid = 0;
	return !failure;
}

int pager_open(void)
{
	char *command = getenv("TRACEWIRE_PAGER") ? getenv("TRACEWIRE_PAGER") : getenv("PAGER");
	struct sigaction action = {.sa_handler = close_pager_and_die, .sa_flags = SA_RESETHAND};
	int ends[2];

	progress_end();
	if ((command && !*command) || !understands_escapes(STDOUT_FILENO) ||
	    pipe2(ends, O_CLOEXEC) != 0)
		return STDOUT_FILENO;
	bool spawned = spawn_pager(command, ends[0]);

	close(ends[0]);
	if (!spawned) {
		close(ends[1]);
		return STDOUT_FILENO;
	}
	pager.fd = ends[1];
	sigaction(SIGINT, &action, NULL);
	return pager.fd;
}

void pager_close(void)
{
	if (!pager.pid)
		return;
	close_at(&pager.fd);
	while (waitpid(pager.pid, NULL, 0) < 0 && errno == EINTR)
		;
	pager.pid = 0;
}

static void add_bar(struct buffer *line, uint64_t done, uint64_t total)
{
	double share = MIN((double)done / (double)total, 1.0);
	size_t filled = (size_t)(share * BAR_WIDTH);

	buffer_add_char(line, '[');
	buffer_fill(line, '#', filled);
	buffer_fill(line, '.', BAR_WIDTH - filled);
	buffer_printf(line, "] %3d%% ", (int)(share * 100));
}

void progress_show(const char *label, uint64_t done, uint64_t total)
{
	if (progress.ended)
		return;
	uint64_t now = clock_now();

	if (!progress.due) {
		progress.due = now + SECOND;
		progress.ended = !understands_escapes(STDERR_FILENO);
	}
	if (now < progress.due)
		return;
	struct buffer line = {0};
	struct winsize window = {0};

	if (total)
		add_bar(&line, done, total);
	else
		buffer_printf(&line, "%.1f MiB ", (double)done / MIB);
	text_add_printable_string(&line, label);
	/* A line that wraps could not be erased. */
	(void)ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	(void)fprintf(stderr, ERASE_LINE "%.*s", window.ws_col ? window.ws_col - 1 : 79,
		      buffer_text(&line));
	buffer_free(&line);
	progress.due = now + 100 * MILLISECOND;
	progress.drawn = true;
}

void progress_erase(void)
{
	if (progress.drawn)
		(void)fputs(ERASE_LINE, stderr);
	progress.drawn = false;
}

void progress_end(void)
{
	progress_erase();
	progress.ended = true;
}
