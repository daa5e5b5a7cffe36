/* Built twice, into libraries of one size whose frames differ: the rules of one are wrong for the other. */
void NAME(void (*work)(void));

void NAME(void (*work)(void))
{
	char frame[FRAME_SIZE];

	work();
	__asm__ volatile("" : : "r"(frame) : "memory");
}
