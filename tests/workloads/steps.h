/* Steps that several workloads take. Each ends the program if it fails. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static inline long number(const char *text)
{
	return strtol(text, NULL, 10);
}

static inline volatile char *map_pages(long pages, int protection, int flags)
{
	char *memory =
		mmap(NULL, pages * getpagesize(), protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, pages * getpagesize(), MADV_NOHUGEPAGE);
	return memory;
}

static inline void touch_mapped(long pages, int flags)
{
	volatile char *memory = map_pages(pages, PROT_READ | PROT_WRITE, flags);

	for (long page = 0; page < pages; page++)
		memory[page * getpagesize()] = 1;
}

/* One fault a page. */
static inline void touch(const char *pages)
{
	touch_mapped(number(pages), 0);
}

static inline void join(const char *cgroup_folder)
{
	int fd = openat(open(cgroup_folder, O_PATH | O_CLOEXEC), "cgroup.procs", O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, "0", 1) != 1)
		err(1, "%s", cgroup_folder);
	close(fd);
}

static inline void pin_to(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %ld", cpu);
}
