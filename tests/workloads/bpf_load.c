/*
 * bpf_load [OPTIONS] KIND...: loads and attaches the programs KIND_work of bpf_load.bpf.c, and prints
 * "KIND ID" for each. It then keeps them busy, for about a fifth of a CPU, until it is killed.
 *
 *   -c          wait for commands instead. Each count written to the FIFO `go` runs every program that often,
 *               and the FIFO `done` then gives "KIND NANOSECONDS", the CPU time of one. 0 exits.
 *   -w ROUNDS   the work in one run (500)
 *   -n COPIES   load each program this often; only the first runs
 *   -B          load without BTF
 *   -d          attach nothing, to time what triggers a program without it
 *   -g FOLDER   the cgroup for `cgroup`, which this process joins
 *   -i NAME     the interface for `xdp` and `tc`; by default, the loopback of a new network namespace
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <linux/userfaultfd.h>
#include <net/if.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum {
	PAGE = 4096,
	SLEEP_US = 20000
};

struct bench {
	struct bpf_object *object;
	const char *interface;
	bool commanded, without_btf, detached;
	u32 rounds, copies;
	int cgroup, socket, oom_file, faults;
	void *page;
};

struct program {
	const struct kind *kind;
	struct bpf_program *source;
	int fd;
};

struct kind {
	const char *name;
	void (*attach)(struct bench *bench, struct program *program);
	/* Causes one run. Without it, the kernel's test runner does. */
	void (*trigger)(struct bench *bench);
};

#define MUST(call)                           \
	({                                   \
		long result_ = (call);       \
		if (result_ < 0)             \
			err(1, "%s", #call); \
		(int)result_;                \
	})

__attribute__((noinline)) void probed_function(struct bench *bench)
{
	__asm__ volatile("" : : "r"(bench->rounds));
}

static void open_loopback(struct bench *bench)
{
	struct sockaddr_in self = { AF_INET, htons(9), { htonl(INADDR_LOOPBACK) }, { 0 } };
	struct ifreq up = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	if (bench->socket || bench->interface)
		return;
	MUST(unshare(CLONE_NEWNET));
	bench->socket = MUST(socket(AF_INET, SOCK_DGRAM, 0));
	MUST(ioctl(bench->socket, SIOCSIFFLAGS, &up));
	MUST(bind(bench->socket, (void *)&self, sizeof(self)));
	MUST(connect(bench->socket, (void *)&self, sizeof(self)));
}

static void send_packet(struct bench *bench)
{
	char byte = 0;

	open_loopback(bench);
	MUST(send(bench->socket, &byte, 1, 0));
	MUST(recv(bench->socket, &byte, 1, 0));
}

static int interface_index(struct bench *bench)
{
	open_loopback(bench);
	return (int)if_nametoindex(bench->interface ?: "lo");
}

static void attach_xdp(struct bench *bench, struct program *program)
{
	MUST(bpf_xdp_attach(interface_index(bench), program->fd, 0, NULL));
}

static void attach_tc(struct bench *bench, struct program *program)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = interface_index(bench), .attach_point = BPF_TC_EGRESS);
	LIBBPF_OPTS(bpf_tc_opts, filter, .prog_fd = program->fd);

	MUST(bpf_tc_hook_create(&hook));
	MUST(bpf_tc_attach(&hook, &filter));
}

static void attach_socket(struct bench *bench, struct program *program)
{
	open_loopback(bench);
	MUST(setsockopt(bench->socket, SOL_SOCKET, SO_ATTACH_BPF, &program->fd, sizeof(program->fd)));
}

static void attach_cgroup(struct bench *bench, struct program *program)
{
	MUST(bpf_prog_attach(program->fd, bench->cgroup, BPF_CGROUP_INET_EGRESS, 0));
}

/* Before any socket is made, since that stays in its maker's cgroup. */
static int join_cgroup(const char *path)
{
	int folder = MUST(open(path, O_RDONLY));
	AUTO_CLOSE int members = MUST(openat(folder, "cgroup.procs", O_WRONLY));

	MUST(write(members, "0", 1));
	return folder;
}

static void attach_by_section(struct bench *bench, struct program *program)
{
	MUST(libbpf_get_error(bpf_program__attach(program->source)));
}

/* libbpf reads the tracepoint's id from tracefs, which a fresh machine has not mounted. */
static void attach_tracepoint(struct bench *bench, struct program *program)
{
	if (access("/sys/kernel/tracing/events", F_OK)) {
		MUST(unshare(CLONE_NEWNS));
		MUST(mount(NULL, "/sys", NULL, MS_REC | MS_PRIVATE, NULL));
		MUST(mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, NULL));
	}
	attach_by_section(bench, program);
}

static void attach_uprobe(struct bench *bench, struct program *program)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	LIBBPF_OPTS(bpf_uprobe_opts, opts, .func_name = "probed_function",
		    .retprobe = text_equal(program->kind->name, "uretprobe"));

	MUST(libbpf_get_error(bpf_program__attach_uprobe_opts(program->source, 0, self, 0, &opts)));
}

static void attach_tail(struct bench *bench, struct program *program)
{
	MUST(bpf_map_update_elem(bpf_object__find_map_fd_by_name(bench->object, "chain"), &(u32){ 0 },
				 &program->fd, BPF_ANY));
}

/* With no program set to load. */
static struct bpf_object *open_object(const struct bench *bench)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *path = mem_format("%s.bpf.o", self);
	struct bpf_object *object = bpf_object__open(path);
	struct bpf_program *source;

	MUST(libbpf_get_error(object));
	bpf_object__for_each_program(source, object)
		bpf_program__set_autoload(source, false);
	MUST(bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"), &bench->rounds,
					sizeof(bench->rounds)));
	return object;
}

/* From a second copy of the object, since its target must be loaded before it. */
static void attach_extension(struct bench *bench, struct program *program)
{
	struct bpf_object *object = open_object(bench);
	struct bpf_program *extension = bpf_object__find_program_by_name(object, "extension_work");

	bpf_program__set_autoload(extension, true);
	MUST(bpf_program__set_attach_target(extension, program->fd, "replaceable"));
	MUST(bpf_object__load(object));
	MUST(libbpf_get_error(bpf_program__attach_freplace(extension, program->fd, "replaceable")));
}

static void *serve_faults(void *context)
{
	struct bench *bench = context;
	struct uffdio_zeropage fill = { .range = { (u64)bench->page, PAGE } };
	struct uffd_msg message;

	while (read(bench->faults, &message, sizeof(message)) > 0) {
		usleep(SLEEP_US);
		ioctl(bench->faults, UFFDIO_ZEROPAGE, &fill);
	}
	return NULL;
}

static void attach_sleeper(struct bench *bench, struct program *program)
{
	void *page = bench->page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { .range = { (u64)page, PAGE }, .mode = UFFDIO_REGISTER_MODE_MISSING };
	u64 shared[] = { 0, (u64)page };
	pthread_t server;

	bench->faults = MUST(syscall(SYS_userfaultfd, 0));
	MUST(ioctl(bench->faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	MUST(ioctl(bench->faults, UFFDIO_REGISTER, &range));
	MUST(bpf_map_update_elem(bpf_object__find_map_fd_by_name(bench->object, ".bss"), &(u32){ 0 }, shared,
				 BPF_ANY));
	pthread_create(&server, NULL, serve_faults, bench);
	attach_uprobe(bench, program);
}

static void call_with_page_out(struct bench *bench)
{
	MUST(madvise(bench->page, PAGE, MADV_DONTNEED));
	probed_function(bench);
}

static void call_getsid(struct bench *bench)
{
	getsid(1);
}

static void set_oom_score(struct bench *bench)
{
	bench->oom_file = bench->oom_file ?: MUST(open("/proc/self/oom_score_adj", O_WRONLY));
	MUST(write(bench->oom_file, "500", 3));
}

static void sleep_briefly(struct bench *bench)
{
	usleep(1);
}

static void do_nothing(struct bench *bench)
{
}

static const struct kind kinds[] = {
	{ "plain", NULL, NULL },
	{ "long_name_in_btf_only", NULL, NULL },
	{ "empty", NULL, NULL },
	{ "straight", NULL, NULL },
	{ "layered", NULL, NULL },
	{ "head", NULL, NULL },
	{ "tail", attach_tail, do_nothing },
	{ "extended", attach_extension, NULL },
	{ "xdp", attach_xdp, send_packet },
	{ "tc", attach_tc, send_packet },
	{ "nested", attach_tc, send_packet },
	{ "socket", attach_socket, send_packet },
	{ "cgroup", attach_cgroup, send_packet },
	{ "tracepoint", attach_tracepoint, call_getsid },
	{ "kprobe", attach_by_section, call_getsid },
	{ "fentry", attach_by_section, call_getsid },
	{ "tp_btf", attach_by_section, set_oom_score },
	{ "switch", attach_by_section, sleep_briefly },
	{ "uprobe", attach_uprobe, probed_function },
	{ "uretprobe", attach_uprobe, probed_function },
	{ "sleeper", attach_sleeper, call_with_page_out },
};

typedef VEC(struct program) program_list;

static struct program choose(struct bench *bench, const char *name)
{
	AUTO_FREE char *function = mem_format("%s_work", name);
	struct bpf_program *source = bpf_object__find_program_by_name(bench->object, function);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_equal(kinds[i].name, name))
			return (struct program){ &kinds[i], source, -1 };
	errx(2, "no program of the kind %s", name);
}

static int load_copy(const struct bench *bench, const struct bpf_program *source)
{
	struct bpf_func_info function = { 0,
					  btf__find_by_name_kind(bpf_object__btf(bench->object),
								 bpf_program__name(source), BTF_KIND_FUNC) };
	LIBBPF_OPTS(bpf_prog_load_opts, opts,
		    .expected_attach_type = bpf_program__expected_attach_type(source),
		    .prog_btf_fd = bpf_object__btf_fd(bench->object), .func_info = &function,
		    .func_info_rec_size = sizeof(function), .func_info_cnt = !bench->without_btf);

	return MUST(bpf_prog_load(bpf_program__type(source), bpf_program__name(source), "Dual MIT/GPL",
				  bpf_program__insns(source), bpf_program__insn_cnt(source), &opts));
}

static void finish_loading(struct bench *bench, struct program *program)
{
	program->fd = bpf_program__fd(program->source);
	if (bench->without_btf) {
		AUTO_CLOSE int copy = load_copy(bench, program->source);

		MUST(dup2(copy, program->fd));
	}
	for (u32 copy = 1; copy < bench->copies; copy++)
		load_copy(bench, program->source);
	if (program->kind->attach && !bench->detached)
		program->kind->attach(bench, program);
}

static void load(struct bench *bench, char **names, program_list *programs)
{
	bench->object = open_object(bench);
	for (; *names; names++) {
		vec_push(programs, choose(bench, *names));
		bpf_program__set_autoload(vec_last(programs).source, true);
	}
	MUST(bpf_object__load(bench->object));
	vec_for_each(program, programs)
		finish_loading(bench, program);
}

static void print_id(const struct program *program)
{
	struct bpf_prog_info info = { 0 };

	MUST(bpf_obj_get_info_by_fd(program->fd, &info, &(u32){ sizeof(info) }));
	printf("%s %u\n", program->kind->name, info.id);
}

/* Programs that share a trigger all run when the first one does. */
static bool runs_with_earlier(const program_list *programs, const struct program *program)
{
	for (const struct program *earlier = programs->items; earlier < program; earlier++)
		if (program->kind->trigger && earlier->kind->trigger == program->kind->trigger)
			return true;
	return false;
}

static void run_all(struct bench *bench, const program_list *programs, u32 count, FILE *times)
{
	char packet[64] = { 0 };

	vec_for_each(program, programs) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = packet, .data_size_in = sizeof(packet),
			    .repeat = count);
		u64 start = clock_read(CLOCK_THREAD_CPUTIME_ID);

		if (runs_with_earlier(programs, program))
			continue;
		if (!program->kind->trigger)
			MUST(bpf_prog_test_run_opts(program->fd, &run));
		for (u32 i = 0; program->kind->trigger && i < count; i++)
			program->kind->trigger(bench);
		if (times)
			fprintf(times, "%s %.1f\n", program->kind->name,
				(double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - start) / count);
	}
}

static void obey(struct bench *bench, const program_list *programs)
{
	for (u32 count; (count = file_read_number(0, "go"));) {
		AUTO_FCLOSE FILE *done = fopen("done", "w");

		run_all(bench, programs, count, done);
	}
}

static void keep_busy(struct bench *bench, const program_list *programs)
{
	for (;;) {
		u64 start = clock_read(CLOCK_THREAD_CPUTIME_ID);

		if (!bench->interface)
			run_all(bench, programs, 2000, NULL);
		usleep(MAX(4 * (clock_read(CLOCK_THREAD_CPUTIME_ID) - start) / NS_PER_US, 5000));
	}
}

int main(int argc, char **argv)
{
	struct bench bench = { .rounds = 500 };
	AUTO_VEC program_list programs = { 0 };

	for (int flag; (flag = getopt(argc, argv, "cw:n:Bdg:i:")) != -1;) {
		bench.commanded |= flag == 'c';
		bench.without_btf |= flag == 'B';
		bench.detached |= flag == 'd';
		bench.rounds = flag == 'w' ? (u32)atoi(optarg) : bench.rounds;
		bench.copies = flag == 'n' ? (u32)atoi(optarg) : bench.copies;
		bench.cgroup = flag == 'g' ? join_cgroup(optarg) : bench.cgroup;
		bench.interface = flag == 'i' ? optarg : bench.interface;
		if (flag == '?')
			return 2;
	}
	load(&bench, argv + optind, &programs);
	if (bench.commanded) {
		mkfifo("go", 0600);
		mkfifo("done", 0600);
	}
	vec_for_each(program, &programs)
		print_id(program);
	fflush(stdout);
	(bench.commanded ? obey : keep_busy)(&bench, &programs);
	return 0;
}
