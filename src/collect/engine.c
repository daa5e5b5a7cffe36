#include "collect/engine.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "base/log.h"
#include "collect/features.h"
#include "collect/kernel_load.h"
#include "target/cgroup_memory.h"

enum {
	SAMPLING_BYTES = 8 << 20, /* on any engine: the kernel's names, tasks, stacks and compression */
	LOADING_BYTES = 20 << 20  /* the kernel's types, libbpf and the verifier */
};

const char *const engine_names[] = { "auto", "bpf", "perf", NULL };

static int print_libbpf_message(enum libbpf_print_level level, const char *format, va_list arguments)
{
	/* Its debugging output runs to thousands of lines, so that takes a third -v. */
	if (log_level < LOG_DEBUG + (level == LIBBPF_DEBUG))
		return 0;
	return vfprintf(stderr, format, arguments);
}

void engine_prepare_libbpf(void)
{
	libbpf_set_print(print_libbpf_message);
	kernel_load_prepare();
}

struct error *engine_bpf_error(int code, const char *step)
{
	TRY(feature_error(FEATURE_BPF));
	TRY(feature_error(FEATURE_BTF));
	/* libbpf's code for a type that is missing, and for types that it had no room to read. */
	if (abs(code) == ESRCH)
		return error_remedy(
			error_new(ESRCH, "cannot %s: libbpf does not find the kernel's types", step),
			"If memory is limited, raise the limit. -vv shows what libbpf said.");
	return error_remedy(error_system(code, "cannot %s", step),
			    "-vv shows what libbpf and the verifier said.");
}

struct error *engine_fall_back(enum engine asked, struct error *bpf_failure)
{
	if (!bpf_failure || asked == ENGINE_BPF)
		return bpf_failure;
	log_note("using the perf engine: %s", bpf_failure->message);
	error_free(bpf_failure);
	return NULL;
}

u64 engine_room_for_maps(void)
{
	u64 room = cgroup_memory_room();

	return room - MIN(room, (u64)LOADING_BYTES);
}

static struct error *no_room(const char *what, u64 bytes)
{
	return error_remedy(error_new(ENOMEM,
				      "%s needs %llu MiB, and the memory limit of tally's cgroup leaves less",
				      what, (bytes >> 20) + 1),
			    "Raise memory.max, or the container's limit.");
}

struct error *engine_check_room(u64 map_bytes, u64 room)
{
	return map_bytes <= room ? NULL : no_room("BPF", map_bytes + LOADING_BYTES);
}

struct error *engine_check_room_to_sample(void)
{
	return cgroup_memory_room() >= SAMPLING_BYTES ? NULL : no_room("sampling", SAMPLING_BYTES);
}

bool engine_wants_smallest_tables(void)
{
	return getenv("TALLY_SMALLEST_TABLES");
}

void *engine_map_array(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

bool engine_run_program(const struct bpf_program *program, const u64 *arguments, size_t count)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = count * sizeof(*arguments));

	return bpf_prog_test_run_opts(bpf_program__fd(program), &run) == 0;
}
