#include "collect/prog_hook_cost.h"

#include <link.h>
#include <sys/ioctl.h>
#include <sys/time.h>

#include "base/clock.h"
#include "base/log.h"
#include "collect/event_open.h"
#include "collect/prog_arch.h"
#include "collect/prog_empty.h"
#include "target/prog_hooks.h"

/* An experiment is a kind of hook, with the index of a uprobe's decoy above it. HOOK_OTHER is none. */
#define DECOY_SHIFT 8
#define NO_ESTIMATE UINT64_MAX

DEFINE_AUTO(struct bpf_link, bpf_link__destroy)

/* The two kernel paths that are fired change nothing, and few others use them. */
static void fire_system_call(void)
{
	getpgid(0);
}

static void fire_tracepoint(void)
{
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ 0 }, NULL);
}

static const struct {
	const char *program;
	const char *where;
	void (*fire)(void);
} experiments[] = {
	[HOOK_TRACEPOINT] = { "tally_empty_tp", "timer:itimer_state", fire_tracepoint },
	[HOOK_SYSTEM_CALL] = { "tally_empty_tp", "syscalls:sys_enter_getpgid", fire_system_call },
	[HOOK_RAW_TRACEPOINT] = { "tally_empty_raw", "itimer_state", fire_tracepoint },
	[HOOK_KPROBE] = { "tally_empty_at", arch_getpgid, fire_system_call },
	[HOOK_KRETPROBE] = { "tally_empty_at", arch_getpgid, fire_system_call },
	[HOOK_FENTRY] = { "tally_empty_in", arch_getpgid, fire_system_call },
	[HOOK_FEXIT] = { "tally_empty_out", arch_getpgid, fire_system_call },
	[HOOK_UPROBE] = { "tally_empty_at", "/proc/self/exe", NULL },
	[HOOK_URETPROBE] = { "tally_empty_at", "/proc/self/exe", NULL },
};

/* Turns the address in *context into an offset in tally's file, which is the first object. */
static int to_file_offset(struct dl_phdr_info *object, size_t size, void *context)
{
	size_t *place = context, address = *place - object->dlpi_addr;

	for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
	     part++)
		if (part->p_type == PT_LOAD && address - part->p_vaddr < part->p_filesz)
			*place = address - part->p_vaddr + part->p_offset;
	return 1;
}

static struct bpf_link *attach_to_tracepoint(const struct bpf_program *program, const char *name)
{
	AUTO_VALUE(event_list_free) struct event_list list = { 0 };
	AUTO(error_free) struct error *err = event_list_parse(&list, name);
	int fd;

	if (err)
		return NULL;
	struct perf_event_attr attr = list.events.items[0].parts.items[0].attr;

	err = event_open(NULL, &attr, (struct event_site){ .pid = 0, .cpu = -1, .group_fd = -1 }, &fd);
	struct bpf_link *link = err ? NULL : bpf_program__attach_perf_event(program, fd);

	/* The program runs all the same, and perf's counting of the hits is no part of the hook. */
	if (link)
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	else if (!err)
		close(fd);
	return link;
}

static struct bpf_link *attach(const struct bpf_program *program, enum prog_hook_kind kind,
			       void (*fire)(void))
{
	const char *where = experiments[kind].where;
	size_t offset = (size_t)fire;

	switch (kind) {
	case HOOK_TRACEPOINT:
	case HOOK_SYSTEM_CALL:
		return attach_to_tracepoint(program, where);
	case HOOK_RAW_TRACEPOINT:
		return bpf_program__attach_raw_tracepoint(program, where);
	case HOOK_KPROBE:
	case HOOK_KRETPROBE:
		return bpf_program__attach_kprobe(program, kind == HOOK_KRETPROBE, where);
	case HOOK_UPROBE:
	case HOOK_URETPROBE:
		dl_iterate_phdr(to_file_offset, &offset);
		return bpf_program__attach_uprobe(program, kind == HOOK_URETPROBE, 0, where, offset);
	default:
		return bpf_program__attach_trace(program);
	}
}

/* The kernel's statistics, if on, read the clock twice in a run, and see the time of one such read. */
static double time_firing(void (*fire)(void), const struct prog_empty *empty)
{
	int fd = bpf_program__fd(empty->program);
	double sums[PROG_BATCHES];

	for (size_t batch = 0; batch < PROG_BATCHES; batch++) {
		u64 seen = prog_read_statistics(fd).time_ns, start = clock_read(CLOCK_THREAD_CPUTIME_ID);

		for (size_t i = 0; i < PROG_BATCH_RUNS; i++)
			fire();
		sums[batch] = (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
		sums[batch] -= 2 * (double)(prog_read_statistics(fd).time_ns - seen);
	}
	return prog_overhead_of(sums, true).mean;
}

static u64 run_experiment(u64 experiment)
{
	enum prog_hook_kind kind = experiment % (1 << DECOY_SHIFT);
	void (*fire)(void) = experiments[kind].fire ?: arch_decoys[experiment >> DECOY_SHIFT].function;
	const char *function = kind == HOOK_FENTRY || kind == HOOK_FEXIT ? experiments[kind].where : NULL;
	AUTO_VALUE(prog_empty_close) struct prog_empty empty = { 0 };
	AUTO(error_free) struct error *err = prog_empty_open(&empty, experiments[kind].program, function);
	double without = err ? 0 : time_firing(fire, &empty);
	AUTO(bpf_link__destroy) struct bpf_link *link = err ? NULL : attach(empty.program, kind, fire);

	if (!link) {
		log_verbose("cannot time a hook on %s: %s", experiments[kind].where,
			    err ? err->message : strerror(errno));
		return NO_ESTIMATE;
	}
	double added = time_firing(fire, &empty) - without;

	return added > 0 ? (u64)(1000 * added) : NO_ESTIMATE;
}

static u64 experiment_for(const struct prog_hook *hook)
{
	u64 decoy = 0;
	u32 code = 0;

	if (!hook->path)
		return hook->kind;
	AUTO_CLOSE int fd = prog_hook_open_file(hook);

	if (fd < 0 || pread(fd, &code, sizeof(code), (off_t)hook->offset) <= 0)
		return HOOK_OTHER;
	while ((code & arch_decoys[decoy].mask) != arch_decoys[decoy].value)
		decoy++;
	return hook->kind | decoy << DECOY_SHIFT;
}

void prog_hook_costs_survey(struct prog_hook_costs *costs)
{
	AUTO_PROG_HOLDERS prog_holders holders = { 0 };
	AUTO_PROG_HOOKS prog_hooks hooks = { 0 };

	map_free(&costs->by_program);
	prog_holders_of_processes(NULL, &holders);
	prog_hooks_of_events_and_links(&holders, &hooks);
	vec_for_each(hook, &hooks) {
		bool is_first = !map_find(&costs->by_program, hook->prog_id);
		struct map_entry *known = map_insert(&costs->by_program, hook->prog_id);
		u64 experiment = experiment_for(hook);

		/* Nothing tells how a program's runs divide among hooks of different costs. */
		known->number = is_first || known->number == experiment ? experiment : HOOK_OTHER;
	}
}

double prog_hook_cost(struct prog_hook_costs *costs, const struct prog *prog)
{
	const struct map_entry *experiment = map_find(&costs->by_program, prog->id);

	if (!experiment || experiment->number == HOOK_OTHER)
		return -1;
	if (!map_find(&costs->by_experiment, experiment->number))
		map_insert(&costs->by_experiment, experiment->number)->number =
			run_experiment(experiment->number);
	u64 picoseconds = map_find(&costs->by_experiment, experiment->number)->number;

	return picoseconds == NO_ESTIMATE ? -1 : (double)picoseconds / 1000;
}

void prog_hook_costs_free(struct prog_hook_costs *costs)
{
	map_free(&costs->by_experiment);
	map_free(&costs->by_program);
}
