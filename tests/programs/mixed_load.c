/*
 * Keeps the kernel busy in many ways: messages between processes, files, memory, timers and forks.
 * Prints the seconds that it took.
 *
 *     mixed_load ROUNDS [ROUNDS_PER_SECOND]
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PARTNERS 4
#define PAGE 4096L

struct partner {
	int to, from;
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct partner start_partner(void)
{
	int there[2], back[2];
	char message[256];
	ssize_t size;

	if (pipe(there) != 0 || pipe(back) != 0)
		err(EXIT_FAILURE, "pipe");
	if (fork() == 0) {
		close(there[1]);
		while ((size = read(there[0], message, sizeof(message))) > 0 &&
		       write(back[1], message, (size_t)size) == size)
			continue;
		_exit(0);
	}
	close(there[0]);
	close(back[1]);
	return (struct partner){there[1], back[0]};
}

static void exchange(const struct partner *partner, size_t size)
{
	static char message[256];

	if (write(partner->to, message, size) < 0 || read(partner->from, message, size) < 0)
		err(EXIT_FAILURE, "message");
}

static void read_file(unsigned choice)
{
	static const char *const paths[] = {"/proc/uptime", "/proc/self/statm", "/etc/passwd",
					    "/dev/zero"};
	char contents[512];
	struct stat status;
	int fd = open(paths[choice % 4], O_RDONLY);

	if (fd < 0 || fstat(fd, &status) != 0 || read(fd, contents, sizeof(contents)) < 0)
		err(EXIT_FAILURE, "%s", paths[choice % 4]);
	close(fd);
}

static void touch_memory(long pages)
{
	char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	if (memory == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	for (long page = 0; page < pages; page++)
		memory[page * PAGE] = 1;
	munmap(memory, pages * PAGE);
}

static void run_child(void)
{
	pid_t child = fork();

	if (child == 0)
		_exit(0);
	waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: mixed_load ROUNDS [ROUNDS_PER_SECOND]");
	long rounds = strtol(argv[1], NULL, 10);
	double pace = argc > 2 ? strtod(argv[2], NULL) : 0;
	struct partner partners[PARTNERS];
	unsigned seed = 1;

	for (int i = 0; i < PARTNERS; i++)
		partners[i] = start_partner();
	double start = now();

	for (long round = 0; round < rounds; round++) {
		exchange(&partners[rand_r(&seed) % PARTNERS], 1 + rand_r(&seed) % 200);
		if (round % 2 == 0)
			read_file(rand_r(&seed));
		if (round % 8 == 0)
			touch_memory(1 + rand_r(&seed) % 4);
		if (round % 64 == 0)
			usleep(1);
		if (round % 1024 == 0)
			run_child();
		double ahead = pace > 0 ? start + (double)round / pace - now() : 0;

		if (ahead > 0.005)
			usleep((useconds_t)(ahead * 1e6));
	}
	printf("took %.4f\n", now() - start);
	return 0;
}
