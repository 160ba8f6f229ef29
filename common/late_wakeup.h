#pragma once

/* The event behind `--trigger 'latency > TIME'`. The agent defines it if a request names it. */

/* In a trigger, the kernel would take a name that starts with "trace" for its own keyword. */
#define LATE_WAKEUP_NAME "tw_latency"
#define LATE_WAKEUP_EVENT ("synthetic:" LATE_WAKEUP_NAME)
