#include "agent/target/jit_code.h"

#include <sys/uio.h>
#include <xxhash.h>

#include "agent/target/kernel_files.h"
#include "common/jit_code.h"
#include "common/util.h"

enum {
	SLOTS = 1 << 14,
	BYTES_AHEAD = 48, /* enough for the rest of a prologue or an epilogue */
};

/* Direct-mapped: a piece that has lost its slot is just sent again. */
static struct sent_piece {
	uint32_t key, contents; /* hashes */
	uint32_t round;
} * sent;

static void send_piece(uint32_t pid, uint64_t address, uint64_t time, uint32_t round)
{
	uint32_t key = XXH32(&address, sizeof(address), pid);
	struct sent_piece *slot = &sent[key % SLOTS], before = *slot;
	uint8_t code[JIT_PIECE_SIZE];
	struct iovec here = {code, sizeof(code)};
	struct iovec there = {(void *)(uintptr_t)address, sizeof(code)}; // NOLINT

	if (before.key == key && before.round == round)
		return;
	bool copied = process_vm_readv((pid_t)pid, &here, 1, &there, 1, 0) == sizeof(code);

	*slot = (struct sent_piece){key, copied ? XXH32(code, sizeof(code), key) : 0, round};
	if (copied && slot->contents != before.contents)
		kernel_file_send_bytes(&(tw_KernelFile){.kind = tw_KernelFile_Kind_JIT_CODE,
							.pid = pid,
							.offset = address,
							.time = time},
				       (struct bytes){code, sizeof(code)});
}

void jit_code_send(uint32_t pid, uint64_t address, uint64_t time, uint32_t round)
{
	uint64_t offset = address % JIT_PIECE_SIZE;

	if (address > UINTPTR_MAX || (!sent && !(sent = calloc(SLOTS, sizeof(*sent)))))
		return;
	send_piece(pid, address - offset, time, round);
	if (offset + BYTES_AHEAD > JIT_PIECE_SIZE)
		send_piece(pid, address - offset + JIT_PIECE_SIZE, time, round);
}

void jit_code_forget(void)
{
	free(TAKE(sent));
}
