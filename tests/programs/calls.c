/* Makes the system calls that are hard to show: from pages that are not mapped, with odd names. */
#define _FILE_OFFSET_BITS 64 /* NOLINT */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

static void expect(long worked, const char *what)
{
	if (!worked) {
		perror(what);
		exit(1);
	}
}

/* A copy in a new mapping of a file, which nothing has touched. */
static char *untouched(const char *text)
{
	int fd = open("/tmp/calls.page", O_RDWR | O_CREAT | O_TRUNC, 0600);

	expect(write(fd, text, strlen(text) + 1) > 0, "write");
	char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0);

	close(fd);
	unlink("/tmp/calls.page");
	return page;
}

static void use_files(void)
{
	char secret[] = "contents-of-a-buffer", odd[] = "/tmp/a \"b\"\\c";
	int fd = open(untouched("/tmp/from-an-untouched-page"), O_RDWR | O_CREAT, 0640);

	expect(pwrite(fd, secret, sizeof(secret), 5LL << 30) > 0, "pwrite");
	expect(ftruncate(fd, 1LL << 33) == 0, "ftruncate");
	getxattr(untouched("/etc"), untouched("user.untouched"), NULL, 0);
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 20);

	close(fd);
	fsync(copy);
	close(copy);
	expect(rename(untouched("/tmp/from-an-untouched-page"), untouched(odd)) == 0, "rename");
	int folder = open("/tmp", O_RDONLY | O_DIRECTORY);

	fd = openat(folder, odd + strlen("/tmp/"), O_RDONLY | O_NOFOLLOW);
	close(fd);
	unlinkat(folder, odd + strlen("/tmp/"), 0);
	close(folder);
	expect(open("", O_RDONLY) < 0, "open");
}

static void use_sockets(void)
{
	struct sockaddr_un name = {AF_UNIX, "\0calls"};
	socklen_t size = offsetof(struct sockaddr_un, sun_path) + sizeof("calls");
	struct sockaddr_in6 discard = {AF_INET6, htons(9), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
	int server = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
	int pair[2];

	expect(bind(server, (void *)&name, size) == 0 && listen(server, 1) == 0, "bind");
	expect(connect(client, (void *)&name, size) == 0, "connect");
	expect(accept4(server, NULL, NULL, SOCK_CLOEXEC) > 0, "accept");
	expect(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, pair) == 0, "socketpair");
	struct pollfd polled[] = {{pair[0], POLLIN | POLLPRI, 0}, {client, POLLOUT, 0}};

	poll(polled, 2, 0);
	sendto(socket(AF_INET6, SOCK_DGRAM, 0), "x", 1, MSG_DONTWAIT, (void *)&discard,
	       sizeof(discard));
}

static void ignore(int signal)
{
	(void)signal;
}

static void *name_self(void *unused)
{
	prctl(PR_SET_NAME, untouched("worker"), 0, 0, 0);
	return unused;
}

static void *exec_again(void *program)
{
	execl(program, "again", "from", "a thread", NULL);
	return NULL;
}

/* With one argument it only execs from a second thread, and with more it only exits. */
int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc == 2 && pthread_create(&thread, NULL, exec_again, argv[0]) == 0)
		pthread_join(thread, NULL);
	if (argc > 1)
		return 7;
	use_files();
	use_sockets();
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_SIGINFO}, NULL);
	kill(getpid(), SIGUSR1);
	pthread_create(&thread, NULL, name_self, NULL);
	pthread_join(thread, NULL);
	execle(untouched(argv[0]), untouched("again"), untouched("an untouched argument"), "", NULL,
	       (char *[]){"SECRET=value-of-a-variable", NULL});
	return 1;
}
