/* A program whose functions share names. Each has a weight, which it passes to `work`. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

void work(int weight);
void run_disk(void);
void run_net(void);

#ifdef __cplusplus
}
#endif

static volatile int returns; /* counted after each call, so that none becomes a jump */

/* One function, which is inlined in each file and also has a copy there. */
static inline __attribute__((always_inline)) void common(void)
{
	work(1);
	returns = returns + 1;
}

static void (*const volatile common_copy)(void) = common;
