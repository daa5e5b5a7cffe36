/*
 * Spins in generated code, and names it as a JIT would. Prints "ready" once it has.
 *
 *   jit_code map|dump|move|none MS NAME...
 *
 * Each name in turn gets the same address for MS ms of CPU time. A jitdump goes in the working folder. `move`
 * is `dump`, but each function moves before it runs, and its page's protection is then switched back and
 * forth.
 */
#include <err.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/* Counts its argument down to zero. */
#ifdef __aarch64__
static const u32 countdown[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
static const u8 countdown[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#endif

static void write_or_exit(int fd, const void *bytes, size_t size)
{
	if (!file_write_all(fd, bytes, size))
		err(1, "write");
}

static int create(const char *format)
{
	AUTO_FREE char *path = mem_format(format, getpid());

	return open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
}

static int create_dump(void)
{
	const u64 header[] = { 1ULL << 32 | 0x4A695444, 40, (u64)getpid() << 32, clock_now(), 0 };
	int fd = create("jit-%d.dump");

	write_or_exit(fd, header, sizeof(header));
	if (mmap(NULL, sizeof(header), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		err(1, "mmap");
	return fd;
}

/* Its source is line 7 of made_up.js. */
static void add_to_dump(int fd, u64 address, const char *name, u64 index)
{
	static const char file[] = "made_up.js";
	const u64 lines[] = { (48 + sizeof(file)) << 32 | 2, clock_now(), address, 1, address, 7 };
	const u64 size = 56 + strlen(name) + 1 + sizeof(countdown);
	const u64 load[] = { size << 32, clock_now(), 0, address, address, sizeof(countdown), index };

	write_or_exit(fd, lines, sizeof(lines));
	write_or_exit(fd, file, sizeof(file));
	write_or_exit(fd, load, sizeof(load));
	write_or_exit(fd, name, strlen(name) + 1);
	write_or_exit(fd, countdown, sizeof(countdown));
}

static char *move_code(int fd, char *code, u64 index)
{
	char *to = code + 256;
	const u64 move[] = { 64ULL << 32 | 1, clock_now(),	 0,    (uintptr_t)to, (uintptr_t)code,
			     (uintptr_t)to,   sizeof(countdown), index };

	memcpy(to, countdown, sizeof(countdown));
	__builtin___clear_cache(to, to + sizeof(countdown));
	write_or_exit(fd, move, sizeof(move));
	if (mprotect(code, 4096, PROT_READ | PROT_WRITE) ||
	    mprotect(code, 4096, PROT_READ | PROT_WRITE | PROT_EXEC))
		err(1, "mprotect");
	return to;
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	u64 ms;

	if (argc < 4 || !text_to_u64(argv[2], &ms) || code == MAP_FAILED)
		errx(2, "usage: jit_code map|dump|move|none MS NAME...");
	int map = text_equal(argv[1], "map") ? create("/tmp/perf-%d.map") : -1;
	bool moves = text_equal(argv[1], "move");
	int dump = moves || text_equal(argv[1], "dump") ? create_dump() : -1;

	memcpy(code, countdown, sizeof(countdown));
	__builtin___clear_cache(code, code + sizeof(countdown));
	for (int i = 3; i < argc; i++) {
		if (map >= 0)
			dprintf(map, "%lx %zx %s\n", (uintptr_t)code, sizeof(countdown), argv[i]);
		if (dump >= 0)
			add_to_dump(dump, (uintptr_t)code, argv[i], i);
		char *entry = moves ? move_code(dump, code, i) : code;

		dprintf(STDOUT_FILENO, "ready\n");
		while (clock_read(CLOCK_THREAD_CPUTIME_ID) < (i - 2) * ms * NS_PER_MS)
			((void (*)(u64))entry)(2000000);
	}
	return 0;
}
