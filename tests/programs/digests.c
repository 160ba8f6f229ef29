/* Calls OpenSSL's SHA-2 from changing depths, so that earlier calls leave their traces behind. */
#include <alloca.h>
#include <stddef.h>
#include <time.h>

#include "keep.h"

/* As in libcrypto, whose headers this spares. */
int SHA256_Init(void *state), SHA256_Update(void *state, const void *data, size_t size);
int SHA512_Init(void *state), SHA512_Update(void *state, const void *data, size_t size);

static const char text[1024];
static volatile int sink;

KEEP void by_sha256(void)
{
	long state[32];

	sink = SHA256_Init(state) + SHA256_Update(state, text, sizeof(text));
}

KEEP void by_sha512(void)
{
	long state[32];

	sink = SHA512_Init(state) + SHA512_Update(state, text, sizeof(text));
}

KEEP void shallow(size_t room)
{
	*(volatile char *)alloca(room) = 0;
	by_sha512();
	sink++;
}

KEEP void deep(size_t room)
{
	*(volatile char *)alloca(room) = 0;
	by_sha256();
	shallow(room);
	sink++;
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC) {
		for (size_t room = 1; room < 4096; room += 48) {
			shallow(room);
			deep(4096 - room);
		}
	}
}
