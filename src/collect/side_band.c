#include "collect/side_band.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "collect/event_open.h"
#include "event/stream_attr.h"
#include "target/proc.h"

/* An exec makes about 1 KiB of records. Users other than root have 512 KiB a CPU for all rings. */
enum {
	RING_SIZE = 512 << 10,
	SMALL_RING_SIZE = 128 << 10,
	LEAST_RING_SIZE = 16 << 10,
};

static bool kernel_takes(struct sampling_support support)
{
	struct perf_event_attr attr = attr_for_side_band(false);
	AUTO_CLOSE int fd = -1;

	attr.read_format = PERF_FORMAT_LOST;
	attr.sample_type |= PERF_SAMPLE_READ;
	attr_limit_to(&attr, support);
	AUTO(error_free)
	struct error *err = event_open(NULL, &attr, (struct event_site){ .cpu = -1, .group_fd = -1 }, &fd);

	return !err || err->code != EINVAL;
}

struct sampling_support side_band_probe(void)
{
	static const struct sampling_support newest_first[] = {
		{ .lost_count = true, .build_ids = true, .cgroups = true, .inherited_reads = true },
		{ .lost_count = true, .build_ids = true, .cgroups = true },
		{ .build_ids = true, .cgroups = true },
		{ .cgroups = true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(newest_first); i++)
		if (kernel_takes(newest_first[i]))
			return newest_first[i];
	return (struct sampling_support){ 0 };
}

struct error *side_band_cpus(const struct target *target, struct cpuset *out)
{
	return cpuset_of_machine(target->kind == TARGET_CPUS ? "online" : "present", out);
}

struct perf_event_attr side_band_attr(const struct side_band *side_band)
{
	struct perf_event_attr attr = attr_for_side_band(side_band->target->kind == TARGET_COMMAND);

	attr.read_format = PERF_FORMAT_LOST;
	if (side_band->options->stream.on)
		attr_add_stream_side_band(&attr, side_band->options);
	attr_limit_to(&attr, side_band->support);
	return attr;
}

static struct error *open_one(struct side_band *side_band, pid_t tid, int cpu)
{
	struct perf_event_attr attr = side_band_attr(side_band);
	int fd;

	TRY(event_open(NULL, &attr, (struct event_site){ .pid = tid, .cpu = cpu, .group_fd = -1 }, &fd));
	vec_push(&side_band->events, (struct side_band_event){ .fd = fd, .cpu = cpu, .tid = tid });
	TRY(ring_set_add_event(side_band->rings, RING_SIDE_BAND, cpu, fd, side_band->format));
	if (!attr.enable_on_exec && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return error_system(errno, "cannot start following tasks");
	vec_last(&side_band->events).opened = clock_now();
	return NULL;
}

struct error *side_band_add_thread(struct side_band *side_band, pid_t tid)
{
	cpuset_for_each(cpu, &side_band->cpus)
		TRY(error_unless(open_one(side_band, tid, cpu), ESRCH));
	return NULL;
}

/* Any thread of a process can map code for the others, so with -t all of them are followed. */
static struct error *open_threads(struct side_band *side_band)
{
	AUTO_VEC thread_list watched = { 0 };
	AUTO_VEC id_list threads = { 0 };
	AUTO_MAP struct map seen = { 0 };

	target_threads(side_band->target, &watched);
	vec_for_each(thread, &watched) {
		if (map_insert(&seen, thread->pid)->number++)
			continue;
		AUTO_FREE char *folder = mem_format("/proc/%d/task", thread->pid);

		if (side_band->target->kind == TARGET_COMMAND) {
			vec_push(&threads, thread->tid);
			continue;
		}
		proc_list_ids(folder, &threads);
		vec_push(&side_band->processes, thread->pid);
	}
	TRY(event_open_reserve(threads.count * cpuset_count(&side_band->cpus)));
	vec_for_each(tid, &threads)
		TRY(side_band_add_thread(side_band, *tid));
	return NULL;
}

/* On every CPU and in every cgroup, whichever are sampled: tasks move. */
static struct error *open_cpus(struct side_band *side_band)
{
	TRY(target_check_proc());
	cpuset_for_each(cpu, &side_band->cpus)
		TRY(open_one(side_band, -1, cpu));
	proc_list_ids("/proc", &side_band->processes);
	return NULL;
}

struct error *side_band_open(struct side_band *side_band)
{
	struct perf_event_attr attr = side_band_attr(side_band);

	side_band->format = record_formats_add(&side_band->rings->formats, &attr, SIZE_MAX);
	TRY(side_band_cpus(side_band->target, &side_band->cpus));
	TRY(event_open_reserve(3 * (size_t)cpuset_count(&side_band->cpus)));
	size_t size = geteuid() ? SMALL_RING_SIZE : ring_size_for(RING_SIZE, SMALL_RING_SIZE);

	TRY(ring_set_open(side_band->rings, RING_SIDE_BAND, &side_band->cpus, size, LEAST_RING_SIZE));
	return side_band->target->kind == TARGET_CPUS ? open_cpus(side_band) : open_threads(side_band);
}

/* Not at a process's first sample: one that wakes up only to exit would be gone by then. */
void side_band_read_earlier(struct side_band *side_band, struct tasks *tasks)
{
	vec_for_each(pid, &side_band->processes)
		tasks_read_process(tasks, *pid);
	vec_free(&side_band->processes);
}

u64 side_band_take_lost(struct side_band *side_band)
{
	u64 lost = 0;

	vec_for_each(event, &side_band->events) {
		struct {
			u64 count, lost;
		} now;

		if (read(event->fd, &now, sizeof(now)) == sizeof(now))
			lost += now.lost - MOVE_LEAVING(event->lost, now.lost);
	}
	return lost;
}

struct error *side_band_reopen_cpu(struct side_band *side_band, int cpu)
{
	size_t kept = 0;

	vec_for_each(event, &side_band->events) {
		if (event->cpu != cpu) {
			side_band->events.items[kept++] = *event;
			continue;
		}
		ring_set_drop_event(side_band->rings, event->fd);
		close(event->fd);
	}
	side_band->events.count = kept;
	return open_one(side_band, -1, cpu);
}

void side_band_close(struct side_band *side_band)
{
	vec_for_each(event, &side_band->events)
		close(event->fd);
	vec_free(&side_band->events);
	vec_free(&side_band->processes);
}
