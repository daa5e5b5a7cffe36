#include "collect/features.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <sched.h>

#include "base/file.h"
#include "base/text.h"
#include "collect/engine.h"
#include "collect/event_open.h"
#include "event/tracefs.h"
#include "target/cgroup.h"

#define SET_REGISTER(number, value)                                                      \
	{                                                                                \
		.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = (number), .imm = (value) \
	}
#define EXIT                               \
	{                                  \
		.code = BPF_JMP | BPF_EXIT \
	}
#define PROBE_NAME "tally_probe"

static const struct bpf_insn do_nothing[] = { SET_REGISTER(0, 0), EXIT };

static bool is_denied(int result)
{
	return result == -EPERM || result == -EACCES;
}

static struct error *open_event(const char *name, pid_t pid, int cpu)
{
	return event_open_try(name, (struct event_site){ pid, cpu, .group_fd = -1 });
}

static struct error *probe_own_tasks(void)
{
	return open_event("task-clock:u", 0, -1);
}

static struct error *probe_kernel_mode(void)
{
	return open_event("task-clock:k", 0, -1);
}

static struct error *probe_cpus(void)
{
	return open_event("cpu-clock", -1, sched_getcpu());
}

static struct error *probe_pmu(void)
{
	struct error *err = open_event("cycles:u", 0, -1);

	if (!event_open_unsupported(err))
		return err;
	error_free(err);
	return error_remedy(
		error_new(ENOENT, "this machine has no hardware counters"),
		"In a virtual machine, turn on the virtual PMU (QEMU: -cpu host), or take an instance "
		"type that has one. Software events and tracepoints work without.");
}

static int load(enum bpf_prog_type type, const struct bpf_insn *code, size_t count,
		struct bpf_prog_load_opts *opts)
{
	engine_prepare_libbpf();
	return bpf_prog_load(type, PROBE_NAME, ENGINE_LICENCE, code, count, opts);
}

/* Lockdown withholds this helper. securityfs would tell of it too, but may not be mounted. */
static struct error *probe_kernel_reads(void)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = 1, .src_reg = 10 },
		{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = 1, .imm = -8 },
		SET_REGISTER(2, 8),
		SET_REGISTER(3, 0),
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		SET_REGISTER(0, 0),
		EXIT,
	};
	AUTO_CLOSE int program = load(BPF_PROG_TYPE_RAW_TRACEPOINT, code, ARRAY_SIZE(code), NULL);

	if (program != -EINVAL)
		return NULL;
	return error_remedy(error_new(EPERM, "kernel lockdown does not let BPF read the kernel's memory"),
			    "Boot with lockdown=integrity rather than confidentiality.");
}

static struct error *probe_bpf(void)
{
	AUTO_CLOSE int program = load(BPF_PROG_TYPE_RAW_TRACEPOINT, do_nothing, ARRAY_SIZE(do_nothing), NULL);
	AUTO_CLOSE int link = program < 0 ? program : bpf_raw_tracepoint_open("sched_switch", program);

	if (link >= 0)
		return probe_kernel_reads();
	if (is_denied(link))
		return error_remedy(
			error_new(EPERM, "BPF tracing needs CAP_BPF and CAP_PERFMON"),
			geteuid() ? "Run as root, or with those capabilities."
				  : "Add those capabilities to the container, and let seccomp allow bpf.");
	return error_remedy(error_system(link, "cannot run a BPF tracing program"),
			    "Use a kernel built with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS.");
}

static struct error *probe_btf(void)
{
	AUTO_CLOSE int fd = open("/sys/kernel/btf/vmlinux", O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return NULL;
	return error_remedy(error_system(errno, "cannot read /sys/kernel/btf/vmlinux"),
			    "Use a kernel built with CONFIG_DEBUG_INFO_BTF, and mount /sys.");
}

/* Reads entry 0 of the array into 24 bytes of stack. */
static int load_counter_reader(int array)
{
	const int size = sizeof(struct bpf_perf_event_value);
	const struct bpf_insn code[] = {
		{ .code = BPF_LD | BPF_DW, .dst_reg = 1, .src_reg = BPF_PSEUDO_MAP_FD, .imm = array },
		{ 0 },
		SET_REGISTER(2, 0),
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = 3, .src_reg = 10 },
		{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = 3, .imm = -size },
		SET_REGISTER(4, size),
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_perf_event_read_value },
		SET_REGISTER(0, 0),
		EXIT,
	};

	return load(BPF_PROG_TYPE_RAW_TRACEPOINT, code, ARRAY_SIZE(code), NULL);
}

struct error *feature_blame_bpf(struct error *err)
{
	if (!feature_missing(FEATURE_BPF))
		return err;
	error_free(err);
	return feature_error(FEATURE_BPF);
}

static struct error *probe_read_value(void)
{
	AUTO_CLOSE int array =
		bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, PROBE_NAME, sizeof(u32), sizeof(u32), 1, NULL);
	AUTO_CLOSE int program = array < 0 ? array : load_counter_reader(array);

	if (program >= 0)
		return NULL;
	return feature_blame_bpf(
		error_remedy(error_new(-program, "this kernel refuses bpf_perf_event_read_value"),
			     "Some stable 6.12 releases lack it: use another kernel, or --engine perf when "
			     "there are more hardware events than counters."));
}

/* Describes `int tally_probe(void)`, and leaves the function's id in *function. */
static struct btf *describe_probe(int *function)
{
	struct btf *btf = btf__new_empty();

	if (!btf)
		return NULL;
	int prototype = btf__add_func_proto(btf, btf__add_int(btf, "int", sizeof(int), BTF_INT_SIGNED));

	*function = btf__add_func(btf, PROBE_NAME, BTF_FUNC_GLOBAL, prototype);
	return btf;
}

static int load_fentry_target(struct btf *btf, int function)
{
	struct bpf_func_info info = { .type_id = function };
	int result = btf__load_into_kernel(btf);
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .prog_btf_fd = btf__fd(btf), .func_info = &info,
		    .func_info_cnt = 1, .func_info_rec_size = sizeof(info));

	return result ?: load(BPF_PROG_TYPE_RAW_TRACEPOINT, do_nothing, ARRAY_SIZE(do_nothing), &opts);
}

DEFINE_AUTO(struct btf, btf__free)

static struct error *probe_fentry(void)
{
	int function = 0;

	engine_prepare_libbpf();
	AUTO(btf__free) struct btf *btf = describe_probe(&function);
	AUTO_CLOSE int target = btf ? load_fentry_target(btf, function) : -ENOMEM;
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = BPF_TRACE_FENTRY,
		    .attach_prog_fd = target, .attach_btf_id = function);
	AUTO_CLOSE int program =
		target < 0 ? target : load(BPF_PROG_TYPE_TRACING, do_nothing, ARRAY_SIZE(do_nothing), &opts);
	AUTO_CLOSE int link = program < 0 ? program : bpf_raw_tracepoint_open(NULL, program);

	if (link >= 0)
		return NULL;
	return feature_blame_bpf(error_remedy(
		error_system(link, "this kernel refuses fentry on a BPF program"),
		"It needs a kernel that permits BPF trampolines, with BTF and net.core.bpf_jit_enable=1. "
		"`runs` and `run-time` work without."));
}

static struct error *probe_statistics(void)
{
	AUTO_CLOSE int fd = bpf_enable_stats(BPF_STATS_RUN_TIME);

	if (fd >= 0)
		return NULL;
	return error_remedy(error_system(fd, "cannot turn on the statistics of BPF programs"),
			    is_denied(fd) ? "Run as root, or with CAP_SYS_ADMIN."
					  : "Use Linux 5.8 or later.");
}

static struct error *probe_cgroups(void)
{
	AUTO(cgroup_tree_close) struct cgroup_tree *tree = NULL;

	return cgroup_tree_open(&tree);
}

static struct error *probe_tracefs(void)
{
	AUTO_VALUE(event_list_free) struct event_list list = { 0 };
	AUTO_VALUE(tracefs_close) struct tracefs tracefs = { 0 };

	TRY(tracefs_open(&tracefs));
	return event_list_parse(&list, "sched:sched_switch");
}

static struct error *probe_kernel_symbols(void)
{
	AUTO_FCLOSE FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[512];

	if (!symbols)
		return error_remedy(error_system(errno, "cannot read /proc/kallsyms"),
				    "Use a kernel built with CONFIG_KALLSYMS.");
	/* Per-CPU variables may come first, and start at 0. */
	while (fgets(line, sizeof(line), symbols)) {
		char *type;
		u64 address = strtoull(line, &type, 16);

		if (address)
			return NULL;
		if (text_after(type, " T") || text_after(type, " t"))
			break;
	}
	if (file_read_number(0, "/proc/sys/kernel/kptr_restrict") >= 2)
		return error_remedy(
			error_new(EPERM, "kernel.kptr_restrict hides kernel addresses from everybody"),
			"Run `sysctl kernel.kptr_restrict=1`, then run as root or with CAP_SYSLOG.");
	return error_remedy(error_new(EPERM, "/proc/kallsyms hides its addresses"),
			    "Run as root or with CAP_SYSLOG, or run `sysctl kernel.kptr_restrict=0 "
			    "kernel.perf_event_paranoid=1`.");
}

static const struct {
	const char *name;
	const char *purpose;
	struct error *(*probe)(void);
} features[FEATURE_COUNT] = {
	[FEATURE_PERF_OWN_TASKS] = { "own-tasks", "count and sample your own commands", probe_own_tasks },
	[FEATURE_PERF_KERNEL] = { "kernel-mode", "include their time in the kernel", probe_kernel_mode },
	[FEATURE_PERF_CPUS] = { "all-cpus", "watch whole CPUs and cgroups (-a, -C, -G)", probe_cpus },
	[FEATURE_PMU] = { "pmu", "count cycles, instructions and cache misses", probe_pmu },
	[FEATURE_BPF] = { "bpf", "add up counts and stacks in the kernel", probe_bpf },
	[FEATURE_BTF] = { "btf", "fit the BPF engine to this kernel", probe_btf },
	[FEATURE_BPF_READ_VALUE] = { "bpf-read-value", "scale shared hardware counters in the BPF engine",
				     probe_read_value },
	[FEATURE_FENTRY] = { "fentry", "count any event inside a BPF program (stat -b)", probe_fentry },
	[FEATURE_BPF_STATISTICS] = { "bpf-statistics", "count the runs and run time of BPF programs",
				     probe_statistics },
	[FEATURE_CGROUPS] = { "cgroups", "tell containers and services apart", probe_cgroups },
	[FEATURE_TRACEFS] = { "tracefs", "use tracepoints as events", probe_tracefs },
	[FEATURE_KERNEL_SYMBOLS] = { "kernel-symbols", "name the kernel's functions in stacks",
				     probe_kernel_symbols },
};

const struct error *feature_missing(enum feature feature)
{
	static struct {
		bool probed;
		struct error *failure;
	} answers[FEATURE_COUNT];

	if (!answers[feature].probed) {
		answers[feature].failure = features[feature].probe();
		answers[feature].probed = true;
	}
	return answers[feature].failure;
}

struct error *feature_error(enum feature feature)
{
	return error_copy(feature_missing(feature));
}

struct error *feature_find(const char *name, enum feature *out)
{
	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
		if (strcasecmp(name, features[feature].name) == 0) {
			*out = feature;
			return NULL;
		}
	}
	return error_remedy(error_new(ENOENT, "'%s' is not a feature", name), "`tally check` lists them.");
}

const char *feature_name(enum feature feature)
{
	return features[feature].name;
}

const char *feature_purpose(enum feature feature)
{
	return features[feature].purpose;
}
