/* The orders of events, and the losses, that a guest cannot be made to produce. */
#include "agent/perf/kept_stacks.h"
#include "tests/unit/unit.h"

enum {
	PAGE = 4096,
	STACK = 0x7000000,
	PARENT = 100,
	CHILD,
	GRANDCHILD
};

static struct kept_stacks kept;
static uint8_t memory[3 * PAGE], out[4 * PAGE];
static uint64_t registers[4], chain[6], now;

static void start(void)
{
	kept_stacks_free(&kept);
	memset(&kept, 0, sizeof(kept));
	for (size_t i = 0; i < sizeof(memory); i++)
		memory[i] = (uint8_t)(i / 7);
}

/* Lasts until the next call. */
static struct dump dump_of(int pid, size_t pages)
{
	static struct perf_sample sample;

	sample = (struct perf_sample){.origin = {.pid = pid, .tid = pid, .time = ++now},
				      .registers = {(uint8_t *)registers, sizeof(registers)},
				      .callchain = {(uint8_t *)chain, sizeof(chain)},
				      .stack = {memory, pages * PAGE}};
	return (struct dump){&sample, STACK};
}

static size_t mended_pages(int pid, size_t pages)
{
	size_t size = kept_stacks_mend(&kept, dump_of(pid, pages), out, sizeof(out));

	CU_ASSERT_EQUAL(memcmp(out, memory, size), 0);
	return size / PAGE;
}

static void start_child(int parent, int child)
{
	kept_stacks_note_child(&kept,
			       &(struct perf_task){child, child, parent, parent, ++now, NULL});
}

static void fork_with_dump(int parent, int child, size_t pages)
{
	start_child(parent, child);
	kept_stacks_note_fork(&kept, dump_of(parent, pages));
}

TEST(a_switch_serves_only_a_thread_that_still_stands_there)
{
	start();
	kept_stacks_note_switch(&kept, dump_of(PARENT, 2));
	CU_ASSERT_EQUAL(mended_pages(PARENT, 0), 2);
	CU_ASSERT_EQUAL(mended_pages(PARENT + KEPT_SLOTS, 0), 0);
	registers[3]++;
	CU_ASSERT_EQUAL(mended_pages(PARENT, 0), 0);
	registers[3]--;
	chain[5]++;
	CU_ASSERT_EQUAL(mended_pages(PARENT, 0), 0);
	chain[5]--;
	CU_ASSERT_EQUAL(mended_pages(PARENT, 1), 0);
	CU_ASSERT_EQUAL(mended_pages(PARENT, 0), 0);
}

TEST(nothing_from_before_the_end_of_a_loss_is_used)
{
	start();
	kept_stacks_note_loss(&kept, KEPT_AT_SWITCH, now + 1);
	kept_stacks_note_switch(&kept, dump_of(PARENT, 2));
	CU_ASSERT_EQUAL(mended_pages(PARENT, 0), 0);
	kept_stacks_note_switch(&kept, dump_of(PARENT, 2));
	CU_ASSERT_EQUAL(mended_pages(PARENT, 0), 2);
	fork_with_dump(PARENT, CHILD, 3);
	kept_stacks_note_loss(&kept, KEPT_AT_FORK, now);
	CU_ASSERT_EQUAL(mended_pages(CHILD, 1), 0);
}

TEST(a_fork_serves_up_to_the_first_touched_page)
{
	start();
	fork_with_dump(PARENT, CHILD, 3);
	kept_stacks_note_fault(&kept, PARENT, STACK + PAGE);
	CU_ASSERT_EQUAL(mended_pages(CHILD, 0), 3);
	kept_stacks_note_fault(&kept, CHILD, STACK + 2 * PAGE);
	CU_ASSERT_EQUAL(mended_pages(CHILD, 1), 2);
	CU_ASSERT_EQUAL(mended_pages(CHILD, 0), 0);
	kept_stacks_forget_process(&kept, CHILD);
	CU_ASSERT_EQUAL(mended_pages(CHILD, 1), 0);
}

TEST(a_grandchild_gets_the_pages_that_its_parent_never_touched)
{
	start();
	fork_with_dump(PARENT, CHILD, 3);
	fork_with_dump(CHILD, GRANDCHILD, 1);
	kept_stacks_note_fault(&kept, CHILD, STACK + PAGE);
	CU_ASSERT_EQUAL(mended_pages(GRANDCHILD, 1), 3);
}

TEST(a_child_of_vfork_touches_its_parents_pages)
{
	start();
	fork_with_dump(PARENT, CHILD, 3);
	start_child(CHILD, GRANDCHILD);
	CU_ASSERT_EQUAL(mended_pages(GRANDCHILD, 1), 3);
	kept_stacks_note_fault(&kept, GRANDCHILD, STACK + PAGE);
	CU_ASSERT_EQUAL(mended_pages(CHILD, 1), 0);
}

TEST(a_reused_pid_inherits_nothing)
{
	start();
	fork_with_dump(PARENT, CHILD, 3);
	start_child(1, CHILD);
	CU_ASSERT_EQUAL(mended_pages(CHILD, 1), 0);
}
