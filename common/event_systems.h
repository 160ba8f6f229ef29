#pragma once

/* A wait cannot be explained without these events, and they belong to no task in particular. */
#define SYSTEM_WIDE_SYSTEMS "sched", "irq", "irq_vectors", "ipi", "power", "printk"
