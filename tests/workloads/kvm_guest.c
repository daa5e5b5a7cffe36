/*
 * kvm_guest PORT_WRITES MEMORY_WRITES: vCPU 1 of a new VM writes to unbacked memory, then vCPU 0 to port
 * 0x80. Prints the ns that a port write took in the best of many short bursts. x86-64 only.
 */
#include <linux/kvm.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "tests/workloads/steps.h"

#ifdef __x86_64__
enum {
	PORT_LOOP = 0,
	MEMORY_LOOP = 4,
	PAGE = 4096,
	BURST = 100,
};

/* Real mode: out 0x80, al; jmp back. Then mov [0x8000], al; jmp back. */
static const u8 code[] = { 0xe6, 0x80, 0xeb, 0xfc, 0xa2, 0x00, 0x80, 0xeb, 0xfb };

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

/* Returns the ns of an exit in the best whole burst. */
static u64 run_loop(int machine, long id, u64 start, long exits)
{
	int vcpu = must(ioctl(machine, KVM_CREATE_VCPU, id), "KVM_CREATE_VCPU");
	struct kvm_regs registers = { .rip = start, .rflags = 2 };
	struct kvm_sregs segments;

	must(ioctl(vcpu, KVM_GET_SREGS, &segments), "KVM_GET_SREGS");
	segments.cs.base = segments.cs.selector = 0;
	must(ioctl(vcpu, KVM_SET_SREGS, &segments), "KVM_SET_SREGS");
	must(ioctl(vcpu, KVM_SET_REGS, &registers), "KVM_SET_REGS");
	u64 best = UINT64_MAX, since = clock_now();

	for (long i = 1; i <= exits; i++) {
		must(ioctl(vcpu, KVM_RUN, 0), "KVM_RUN");
		if (i % BURST)
			continue;
		u64 now = clock_now();

		best = MIN(best, now - since);
		since = now;
	}
	return best / BURST;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: kvm_guest PORT_WRITES MEMORY_WRITES");
	int machine = must(ioctl(must(open("/dev/kvm", O_RDWR | O_CLOEXEC), "/dev/kvm"), KVM_CREATE_VM, 0),
			   "KVM_CREATE_VM");
	void *page = memcpy((void *)map_pages(1, PROT_READ | PROT_WRITE, 0), code, sizeof(code));
	struct kvm_userspace_memory_region region = { .memory_size = PAGE, .userspace_addr = (u64)page };

	must(ioctl(machine, KVM_SET_USER_MEMORY_REGION, &region), "KVM_SET_USER_MEMORY_REGION");
	if (number(argv[2]))
		run_loop(machine, 1, MEMORY_LOOP, number(argv[2]));
	printf("%llu\n", run_loop(machine, 0, PORT_LOOP, number(argv[1])));
	return 0;
}
#else
int main(void)
{
	errx(2, "kvm_guest is for x86-64");
}
#endif
