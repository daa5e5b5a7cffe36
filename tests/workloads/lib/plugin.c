/* Built twice, into libraries of one size whose frames differ: the rules of one are wrong for the other. */
#ifdef PLUGIN_a
#define NAME plugin_a
#define FRAME_SIZE 32
#else
#define NAME plugin_b
#define FRAME_SIZE 96
#endif

void NAME(void (*work)(void))
{
	char frame[FRAME_SIZE];

	work();
	__asm__ volatile("" : : "r"(frame) : "memory");
}
