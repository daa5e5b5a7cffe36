/* One process's JIT code: finds its perf map and jitdump as the process itself sees them, and holds them. */
#include "base/file.h"
#include "base/locked.h"
#include "base/log.h"
#include "base/text.h"
#include "sym/dso_private.h"
#include "sym/jitdump.h"
#include "sym/mapped_file.h"
#include "sym/perf_map.h"
#include "sym/times.h"
#include "target/proc.h"

/* File times come from a clock that is only as fine as the tick. */
#define FILE_TIME_SLACK (20 * NS_PER_MS)
/* Longer than a machine stays up, and shorter than the time since 1970. */
#define LONGEST_UPTIME (NS_PER_SECOND * 3600 * 24 * 365 * 20)
#define MAP_ROLE "perf-map"
#define DUMP_ROLE "jitdump"
#define ANY_OWNER ((uid_t)-1)
#define STAT_START_TIME 19 /* among the fields after the name */

struct jit {
	struct root *root;
	pid_t own_pid;	    /* in its own namespace; 0 if unknown */
	bool is_renumbered; /* that is not the pid that we know it by */
	uid_t owner;
	u64 started; /* a map that was last written before this is another process's */
	const char *advice;
	int map_fd; /* the naming thread's, once the dso is made */
	struct growth *map_growth;
	struct build_id map_id;
	int dump_fd; /* under the table's lock; the next two are set with it, once */
	struct build_id dump_id;
	bool dump_is_foreign;
};

#define NODE_ADVICE \
	"JavaScript code has no names: start node with --perf-basic-prof --interpreted-frames-native-stack"

static const struct runtime {
	const char *mark; /* in its /proc/PID/maps */
	const char *advice;
} runtimes[] = {
	{ "/libjvm.so",
	  "Java code has no names: run `jcmd PID Compiler.perfmap` before the recording ends, or start java "
	  "with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit; callers need "
	  "-XX:+PreserveFramePointer" },
	{ "/libcoreclr.so",
	  ".NET code has no names: start it with DOTNET_PerfMapEnabled=1 DOTNET_EnableWriteXorExecute=0" },
	{ "/libnode.so", NODE_ADVICE },
	{ "/node\n", NODE_ADVICE },
	{ "/python3",
	  "Python code has no names: start python (3.12 or later) with -X perf or PYTHONPERFSUPPORT=1" },
	{ "", "JIT code has no names: have its runtime write /tmp/perf-PID.map or a jitdump" },
};

static const char *advice_for(pid_t tid)
{
	AUTO_FREE char *maps = tid ? file_read("/proc/%d/maps", tid) : NULL;
	const struct runtime *runtime = runtimes;

	while (!strstr(maps ?: "", runtime->mark))
		runtime++;
	return runtime->advice;
}

/* The last number on a line of /proc/PID/status. */
static s64 last_number(const char *status, const char *label, s64 fallback)
{
	const char *line = strstr(status, label);

	if (!line)
		return fallback;
	const char *number = strchrnul(line + 1, '\n');

	while (number > line && number[-1] != '\t')
		number--;
	return strtoll(number, NULL, 10);
}

/* By CLOCK_MONOTONIC, which unlike /proc's clock stops during a suspend. */
static u64 start_time(pid_t pid)
{
	AUTO_STRVEC strvec fields = { 0 };
	u64 ticks = 0;

	if (proc_read_stat(pid, true, &fields) && fields.count > STAT_START_TIME)
		text_to_u64(fields.items[STAT_START_TIME], &ticks);
	return time_from_boot_time(ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK)));
}

static bool learn_from_process(struct jit *jit, struct dsos *dsos, const struct dso_mapping *mapping)
{
	pid_t tid = live_thread_of(mapping->pid);
	AUTO_FREE char *status = tid ? file_read("/proc/%d/status", mapping->pid) : NULL;
	u64 started = start_time(mapping->pid);

	/* One that started after the mapping was made has only inherited the pid. */
	if (!status || (mapping->time && started > mapping->time))
		return false;
	jit->root = dsos_root(dsos, tid) ?: root_hold(mapping->root);
	jit->own_pid = (pid_t)last_number(status, "\nNStgid:", mapping->pid);
	jit->is_renumbered = jit->own_pid != mapping->pid;
	jit->owner = last_number(status, "\nUid:", ANY_OWNER);
	jit->started = started;
	jit->advice = advice_for(tid);
	return true;
}

/* Anybody can write to /tmp, and a map stays there when its process ends. */
static bool is_its_map(const struct jit *jit, int fd)
{
	struct stat status;

	return !fstat(fd, &status) &&
	       (jit->owner == ANY_OWNER || status.st_uid == jit->owner || status.st_uid == 0 ||
		status.st_uid == geteuid()) &&
	       file_written_after(&status, jit->started - MIN(jit->started, FILE_TIME_SLACK));
}

static void close_map(struct jit *jit)
{
	growth_forget(MOVE(jit->map_growth));
	close_fd(&jit->map_fd);
}

/* The map may be written late, or be replaced. */
static void look_for_map(struct jit *jit, struct dsos *dsos)
{
	struct stat held;

	if (!jit->root || !jit->own_pid || (jit->map_fd >= 0 && !fstat(jit->map_fd, &held) && held.st_nlink))
		return;
	AUTO_FREE char *path = mem_format("/tmp/perf-%d.map", jit->own_pid);
	AUTO_CLOSE int fd = file_open_in_root(jit->root->fd, path);

	if (fd < 0)
		return;
	if (!is_its_map(jit, fd)) {
		log_verbose("%s is older than its process, or another user's: not used", path);
		return;
	}
	close_map(jit);
	jit->map_fd = MOVE_FD(fd);
	jit->map_growth = growth_watch(&dsos->watcher, jit->map_fd);
}

/* The name in the cache of a process's map or jitdump, from what a recording says of one of its mappings. */
static struct build_id kept_id(const struct dso_mapping *mapping)
{
	const u64 process[] = { mapping->pid, mapping->start }, file[] = { mapping->device, mapping->inode };
	const u64 id[] = { hash_bytes(process, sizeof(process)), hash_bytes(file, sizeof(file)) };

	return build_id_from(id, sizeof(id));
}

struct dso *dsos_new_jit(struct dsos *dsos, const struct dso_mapping *mapping)
{
	AUTO_FREE char *object = mem_format("[JIT] tid %d", mapping->pid);
	struct dso *dso = dsos_get(dsos, 0, DSO_JIT, object, &(struct build_id){ 0 }, 0);
	struct jit *jit = NEW(struct jit);

	jit->map_id = kept_id(mapping);
	jit->map_fd = dsos->options.recorded ? cache_open_other(&jit->map_id, MAP_ROLE) : -1;
	jit->dump_fd = -1;
	if (jit->map_fd >= 0)
		jit->map_growth = growth_watch(&dsos->watcher, jit->map_fd);
	if (!learn_from_process(jit, dsos, mapping)) {
		jit->root = root_hold(mapping->root ?: dsos->roots.own);
		jit->own_pid = mapping->pid;
		jit->owner = ANY_OWNER;
		jit->started = dsos->options.recorded ? 0 : mapping->time;
		jit->advice = advice_for(0);
	}
	look_for_map(jit, dsos);
	dso->jit = jit;
	return dso;
}

/* The first page has times in it, which tell one run from another. */
static bool starts_with(int fd, int copy)
{
	char own[4096], copied[sizeof(own)];
	ssize_t size = pread(copy, copied, sizeof(copied), 0);

	return size >= 0 && pread(fd, own, size, 0) == size && !memcmp(own, copied, size);
}

int dsos_open_jitdump(struct dsos *dsos, const struct dso_mapping *mapping, bool *is_here)
{
	AUTO_FREE char *path = mapped_file_path(mapping->path);
	AUTO(root_release) struct root *root = NULL;
	const struct build_id id = kept_id(mapping);
	struct dso_mapping bare = *mapping;

	bare.path = path;
	AUTO_CLOSE int copy = dsos->options.recorded ? cache_open_other(&id, DUMP_ROLE) : -1;
	AUTO_CLOSE int fd = mapped_file_open(&dsos->roots, &bare, &root);

	*is_here = false;
	/* The original may have grown since, or its inode's number may be another file's by now. */
	if (copy >= 0 && !starts_with(fd, copy))
		return MOVE_FD(copy);
	*is_here = root && root_is_own(root);
	/* Under --symfs the path alone must do, since a copy has another inode. */
	return fd < 0 && dsos->options.symfs ? file_open_in_root(dsos->symfs_fd, path) : MOVE_FD(fd);
}

void dso_add_jitdump(struct dso *dso, const struct dso_mapping *mapping)
{
	bool is_here;
	AUTO_CLOSE int fd = dsos_open_jitdump(dso->dsos, mapping, &is_here);

	LOCKED(&dso->dsos->lock);
	if (dso->jit->dump_fd < 0) {
		dso->jit->dump_fd = MOVE_FD(fd);
		dso->jit->dump_id = kept_id(mapping);
		dso->jit->dump_is_foreign = !is_here;
	}
}

static int held_dump(struct dso *dso)
{
	LOCKED(&dso->dsos->lock);
	return dso->jit->dump_fd;
}

static void keep(struct dso *dso, const struct build_id *id, const char *role, int fd, bool is_foreign)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || (status.st_nlink && !is_foreign))
		return;
	if (!cache_store_other(&dso->dsos->cache, id, role, fd))
		log_note("cannot keep the %s of %s in ~/.debug: %s", role, dso->path, strerror(errno));
}

void dso_keep_jit(struct dso *dso)
{
	struct jit *jit = dso->jit;
	int dump_fd = held_dump(dso);

	if (!dso->dsos->options.fill_cache)
		return;
	if (dump_fd >= 0)
		keep(dso, &jit->dump_id, DUMP_ROLE, dump_fd, jit->dump_is_foreign);
	look_for_map(jit, dso->dsos);
	keep(dso, &jit->map_id, MAP_ROLE, jit->map_fd, !root_is_own(jit->root) || jit->is_renumbered);
}

const char *dso_jit_advice(const struct dso *dso)
{
	return dso->jit->advice;
}

void jit_name(struct dso *dso, struct inquiry *inquiry)
{
	struct dsos *dsos = dso->dsos;
	int dump_fd = held_dump(dso);

	/* A recording may be from a boot that lasted longer than this one has. */
	if (dump_fd >= 0)
		jitdump_name(dump_fd, dsos->options.recorded ? LONGEST_UPTIME : clock_now(), inquiry,
			     dsos->options.fill_cache ? &dsos->cache : NULL);
	look_for_map(dso->jit, dsos);
	if (dso->jit->map_fd < 0 || !inquiry->questions.count)
		return;
	AUTO_VEC growth_marks history = growth_history(dso->jit->map_growth);

	dso->jit->advice = perf_map_name(dso->jit->map_fd, &history, inquiry) ?: dso->jit->advice;
}

void jit_free(struct jit *jit)
{
	if (!jit)
		return;
	root_release(jit->root);
	close_map(jit);
	close_fd(&jit->dump_fd);
	free(jit);
}
