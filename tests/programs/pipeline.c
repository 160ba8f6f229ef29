/*
 * The demo's workload: rounds of computing, touching fresh memory and sleeping.
 * Its hot stack is main > run_round > checksum_block (inlined) > mix.
 *
 *     pipeline [ROUNDS]
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define BLOCK_SIZE ((size_t)1 << 20)
#define MIX_STEPS 20000
#define STRIDE 4096

__attribute__((noinline)) static uint32_t mix(uint32_t value)
{
	for (int step = 0; step < MIX_STEPS; step++)
		value = (value ^ (value >> 15)) * 2246822519U + 1;
	return value;
}

__attribute__((always_inline)) static inline uint32_t checksum_block(uint8_t *block, uint32_t sum)
{
	for (size_t offset = 0; offset < BLOCK_SIZE; offset += STRIDE) {
		block[offset] = (uint8_t)sum;
		sum = mix(sum + block[offset]);
	}
	return sum;
}

__attribute__((noinline)) static uint32_t run_round(uint32_t sum)
{
	uint8_t *block =
		mmap(NULL, BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (block == MAP_FAILED) {
		perror("mmap");
		exit(EXIT_FAILURE);
	}
	sum = checksum_block(block, sum);
	munmap(block, BLOCK_SIZE);
	usleep(5000);
	return sum;
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 20;
	uint32_t sum = 0;

	for (long round = 0; round < rounds; round++)
		sum = run_round(sum);
	printf("checksum %08x\n", sum);
	return 0;
}
