/* Tasks, priorities and activities as the views of a schedule show them. */
#pragma once

#include "host/analyses/schedule/activity.h"
#include "host/analyses/schedule/priority.h"

/* "name-123", "idle" or "irq eth0", made printable. */
void activity_add_text(struct buffer *out, struct activity activity);
/* "FIFO 80", "nice 5" or "deadline"; "-" if it is not known. */
void priority_add_text(struct buffer *out, const struct sched_task *task, int priority);

/* These add members to an open object. */
void task_add_json(struct buffer *out, const struct sched_task *task);
void priority_add_json(struct buffer *out, const struct sched_task *task, int priority);
/* Leaves the new object open. */
void activity_open_json(struct buffer *out, const char *key, struct activity activity);
