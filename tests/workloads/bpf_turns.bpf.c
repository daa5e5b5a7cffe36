/* Programs that bpf_turns.c loads one at a time. Their names are longer than the kernel's 15 characters. */
#include "bpf/kernel.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

static __always_inline int work(u64 value)
{
	for (int i = 0; i < 4000; i++)
		asm volatile("%0 *= %0" : "+r"(value));
	return value & 1;
}

static __noinline int a_subprogram_of_the_second(u64 value)
{
	return work(value);
}

SEC("socket")
int takes_its_turn_first(void *context)
{
	return work(bpf_get_prandom_u32());
}

SEC("socket")
int takes_its_turn_second(void *context)
{
	return !a_subprogram_of_the_second(bpf_get_prandom_u32());
}
