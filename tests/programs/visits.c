/* Sleeps, signals itself and opens a file, so that events fire at known places in the kernel. */
#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
	signal(SIGUSR1, SIG_IGN);
	for (int i = 0; i < 20; i++) {
		nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
		kill(getpid(), SIGUSR1);
		close(open("/dev/null", O_RDONLY));
	}
	return 0;
}
