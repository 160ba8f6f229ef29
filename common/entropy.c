#include "common/entropy.h"

#include <fcntl.h>
#include <mbedtls/md.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/wait.h>

#include "common/util.h"

enum {
	PATIENCE_SECONDS = 3,
	JITTER_ROUNDS = 1024,
};

static bool get_byte(unsigned flags)
{
	uint8_t byte;

	return getrandom(&byte, 1, flags) == 1;
}

bool entropy_is_ready(void)
{
	return get_byte(GRND_NONBLOCK);
}

bool entropy_await(void)
{
	/* In a child, since the wait has no time limit of its own. */
	pid_t child = entropy_is_ready() ? -1 : fork();
	sigset_t none;

	if (child == 0) {
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		alarm(PATIENCE_SECONDS);
		_exit(!get_byte(0));
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	return entropy_is_ready();
}

/* One of several values that follow from the state, told apart by the data. */
static bool derive(const struct makeshift *from, const void *data, size_t size,
		   struct makeshift *to)
{
	struct makeshift derived;
	int result = mbedtls_md_hmac(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), from->state,
				     sizeof(from->state), data, size, derived.state);

	*to = derived;
	return result == 0;
}

bool makeshift_stir(struct makeshift *makeshift, const void *data, size_t size)
{
	/* Twice, so that no data can make the state equal to bytes that were drawn. */
	return derive(makeshift, "in", 2, makeshift) && derive(makeshift, data, size, makeshift);
}

bool makeshift_begin(struct makeshift *makeshift, const uint8_t *secret, size_t size)
{
	AUTO_CLOSE int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
	uint64_t times[JITTER_ROUNDS];

	(void)!read(fd, makeshift->state, sizeof(makeshift->state));
	for (size_t i = 0; i < JITTER_ROUNDS; i++) {
		if (i % 16 == 0)
			usleep(1);
		times[i] = clock_now();
	}
	return makeshift_stir(makeshift, secret, size) &&
	       makeshift_stir(makeshift, times, sizeof(times));
}

bool makeshift_draw(struct makeshift *makeshift, uint8_t *out, size_t size)
{
	struct makeshift drawn;

	for (size_t done = 0; done < size; done += sizeof(drawn.state)) {
		if (!derive(makeshift, "out", 3, &drawn) || !makeshift_stir(makeshift, "", 0))
			return false;
		memcpy(out + done, drawn.state, MIN(size - done, sizeof(drawn.state)));
	}
	return true;
}
