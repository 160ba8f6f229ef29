#include "host/base/terminal.h"

#include <pty.h>

#include "tests/unit/unit.h"

/* Returns what reached the terminal before a line of our own. */
static char *read_terminal(int terminal, struct buffer *seen)
{
	seen->size = 0;
	CU_ASSERT_FATAL(write(STDERR_FILENO, "$", 1) == 1);
	do {
		CU_ASSERT_FATAL(read(terminal, buffer_room(seen, 1), 1) == 1);
	} while (seen->data[seen->size++] != '$');
	seen->size--;
	return buffer_text(seen);
}

TEST(progress_appears_after_a_second_and_is_erased)
{
	AUTO_CLOSE int terminal = -1, program = -1, real_stderr = dup(STDERR_FILENO);
	AUTO(buffer_free) struct buffer seen = {0};

	setenv("TERM", "xterm", true);
	CU_ASSERT_FATAL(openpty(&terminal, &program, NULL, NULL, &(struct winsize){24, 40, 0, 0}) ==
			0);
	dup2(program, STDERR_FILENO);
	progress_show("early", 0, 4);
	CU_ASSERT_STRING_EQUAL(read_terminal(terminal, &seen), "");
	usleep(1100000);
	progress_show("\033a-name-too-long", 1, 4);
	CU_ASSERT_STRING_EQUAL(read_terminal(terminal, &seen),
			       "\r\033[K[######..................]  25% \\x1ba-n");
	progress_end();
	usleep(150000);
	progress_show("late", 4, 4);
	CU_ASSERT_STRING_EQUAL(read_terminal(terminal, &seen), "\r\033[K");
	dup2(real_stderr, STDERR_FILENO);
}
