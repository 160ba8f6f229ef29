/* For ARM mode: spends its time in a function whose instructions do not show how it returns. */
__attribute__((naked, noinline)) static void count_down(unsigned turns __attribute__((unused)))
{
	__asm__("mvn r1, lr\n"
		"1: subs r0, #1\n"
		"bne 1b\n"
		"mvn r1, r1\n"
		"bx r1");
}

int main(void)
{
	count_down(100000000);
	return 0;
}
