/* spinner CPU: takes that CPU as a SCHED_FIFO task, names itself "spinning" and never gives way. */
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>

int main(int argc, char **argv)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(argc > 1 ? atoi(argv[1]) : 0, &only);
	if (sched_setaffinity(0, sizeof(only), &only) != 0 ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){90}) != 0)
		return 1;
	prctl(PR_SET_NAME, "spinning");
	for (;;)
		continue;
}
