#pragma once

/* A process that waits beside a session, and puts the target back if the agent is killed. */

void guard_post(void);
void guard_dismiss(void);
