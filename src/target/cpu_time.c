#include "target/cpu_time.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "target/proc.h"

/* In /proc/PID/stat, counting from the field after the name. */
enum {
	FIELD_USER = 11,
	FIELD_SYSTEM,
	FIELD_CHILDREN_USER,
	FIELD_CHILDREN_SYSTEM
};
/* In /proc/stat. */
enum {
	FIELD_CPU_USER = 1,
	FIELD_CPU_NICE,
	FIELD_CPU_SYSTEM
};

static u64 field_ns(const strvec *fields, size_t index)
{
	u64 ticks;

	return index < fields->count && text_to_u64(fields->items[index], &ticks)
		       ? ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK))
		       : 0;
}

static bool add_task(pid_t id, bool whole_process, bool with_children, struct cpu_time *time)
{
	AUTO_STRVEC strvec fields = { 0 };

	if (!proc_read_stat(id, whole_process, &fields))
		return false;
	time->user_ns +=
		field_ns(&fields, FIELD_USER) + (with_children ? field_ns(&fields, FIELD_CHILDREN_USER) : 0);
	time->system_ns += field_ns(&fields, FIELD_SYSTEM) +
			   (with_children ? field_ns(&fields, FIELD_CHILDREN_SYSTEM) : 0);
	return true;
}

static bool add_cpus(const struct cpuset *cpus, struct cpu_time *time)
{
	AUTO_FREE char *text = file_read("/proc/stat");
	u64 cpu;

	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && text_after(line, "cpu");) {
		AUTO_STRVEC strvec fields = { 0 };

		strvec_split(&fields, text_after(line, "cpu"), " ");
		if (line[strlen("cpu")] != ' ' && fields.count && text_to_u64(fields.items[0], &cpu) &&
		    cpuset_has(cpus, (int)cpu)) {
			time->user_ns +=
				field_ns(&fields, FIELD_CPU_USER) + field_ns(&fields, FIELD_CPU_NICE);
			time->system_ns += field_ns(&fields, FIELD_CPU_SYSTEM);
		}
	}
	return text;
}

static u64 timeval_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

bool cpu_time_read(const struct target *target, struct cpu_time *out)
{
	const struct launch *launch = target->launch;
	bool known = true;

	*out = (struct cpu_time){ 0 };
	if (target->kind == TARGET_CPUS)
		return add_cpus(&target->cpus, out);
	if (target->kind == TARGET_COMMAND && !launch->reaped)
		return add_task(launch->pid, true, true, out);
	if (target->kind == TARGET_COMMAND)
		*out = (struct cpu_time){ timeval_ns(launch->usage.ru_utime),
					  timeval_ns(launch->usage.ru_stime) };
	/* A child's time comes in one piece when it is reaped, with all that it used before the run. */
	vec_for_each(pid, &target->pids)
		known &= add_task(*pid, true, false, out);
	vec_for_each(tid, &target->tids)
		known &= add_task(*tid, false, false, out);
	return known;
}
