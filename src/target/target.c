#include "target/target.h"

#include <limits.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "target/proc.h"

/* From /proc/TID/stat. */
struct task_state {
	bool zombie;
	int threads; /* of its process, counting a main thread that has exited */
	u64 start_time;
};

static bool read_task_state(pid_t tid, struct task_state *out)
{
	AUTO_STRVEC strvec fields = { 0 };
	enum {
		STATE = 0,
		THREADS = 17,
		START_TIME = 19
	};
	u64 threads;

	if (!proc_read_stat(tid, false, &fields) || fields.count <= START_TIME ||
	    !text_to_u64(fields.items[THREADS], &threads))
		return false;
	out->zombie = strchr("ZX", fields.items[STATE][0]);
	out->threads = (int)threads;
	return text_to_u64(fields.items[START_TIME], &out->start_time);
}

static bool is_running(const struct task_state *state, bool whole_process)
{
	return !state->zombie || (whole_process && state->threads > 1);
}

/* 0 if the thread is gone. */
static pid_t process_of(pid_t tid)
{
	AUTO_FREE char *status = file_read("/proc/%d/status", tid);

	return (pid_t)text_field(status, "Tgid");
}

static struct error *add_task(struct target *target, const char *text, bool whole_process)
{
	const char *noun = whole_process ? "process" : "thread";
	id_list *ids = whole_process ? &target->pids : &target->tids;
	struct task_state state;
	u64 number;

	if (!text_to_u64(text, &number) || !number || number > INT_MAX)
		return error_new(EINVAL, "'%s' is not a %s id", text, noun);
	pid_t id = (pid_t)number, process = process_of(id);

	if (!process || !read_task_state(id, &state))
		return error_new(ESRCH, "there is no %s %d", noun, id);
	if (whole_process && process != id)
		return error_remedy(error_new(EINVAL, "%d is a thread of process %d", id, process),
				    "Use -t %d for the thread, or -p %d for the process.", id, process);
	if (!is_running(&state, whole_process))
		return error_new(ESRCH, "%s %d has exited", noun, id);
	map_insert(&target->start_times, id)->number = state.start_time;
	vec_for_each(known, ids)
		if (*known == id)
			return NULL;
	vec_push(ids, id);
	return NULL;
}

static struct error *add_tasks(struct target *target, const strvec *lists, bool whole_process)
{
	AUTO_STRVEC strvec ids = { 0 };

	/* White space too, for "$(pidof NAME)" and "$(pgrep NAME)". */
	vec_for_each(list, lists)
		strvec_split(&ids, *list, ", \t\r\n");
	if (lists->count && !ids.count)
		return error_new(EINVAL, "%s was given an empty list", whole_process ? "-p" : "-t");
	vec_for_each(id, &ids)
		TRY(add_task(target, *id, whole_process));
	return NULL;
}

static struct error *choose_cpus(struct target *target, const char *list)
{
	AUTO_STRBUF struct strbuf choices = { 0 };
	struct cpuset present, online;

	if (!list)
		return cpuset_of_machine("possible", &target->cpus);
	TRY(cpuset_parse(list, &target->cpus));
	TRY(cpuset_of_machine("online", &online));
	target->has_cpu_list = true;
	if (!cpuset_count(&target->cpus))
		return error_new(EINVAL, "-C was given an empty list");
	cpuset_for_each(cpu, &target->cpus) {
		if (cpuset_has(&online, cpu))
			continue;
		TRY(cpuset_of_machine("present", &present));
		cpuset_format(&online, &choices);
		return error_remedy(error_new(ENODEV, "CPU %d %s", cpu,
					      cpuset_has(&present, cpu) ? "is offline" : "does not exist"),
				    "The online CPUs are %s.", strbuf_text(&choices));
	}
	return NULL;
}

static struct error *choose_cgroups(struct target *target, const struct target_options *options)
{
	/* Empty names stay, because the Nth name belongs to the Nth event. */
	vec_for_each(list, &options->cgroups) {
		AUTO_FREE char *copy = mem_string(*list);

		for (char *rest = copy; rest;)
			vec_push(&target->cgroups, mem_string(strsep(&rest, ",")));
	}
	vec_for_each(list, &options->containers)
		strvec_split(&target->containers, *list, ",");
	if (options->containers.count && !target->containers.count)
		return error_new(EINVAL, "--container was given an empty list");
	return NULL;
}

static struct error *choose_tasks(struct target *target, const struct target_options *options)
{
	if (options->cgroups.count || options->containers.count)
		return error_remedy(
			error_new(EINVAL, "-p and -t cannot be combined with a choice of cgroups"),
			"Choose either tasks or cgroups.");
	TRY(add_tasks(target, &options->pids, true));
	TRY(add_tasks(target, &options->tids, false));
	if (options->cpus || options->all_cpus)
		log_note("%s overrides %s", options->pids.count ? "-p" : "-t", options->cpus ? "-C" : "-a");
	target->kind = TARGET_TASKS;
	return choose_cpus(target, NULL);
}

/*
 * NSpid has an id for each namespace, from that of /proc down to our own. One that cannot see us has no self.
 */
struct error *target_check_proc(void)
{
	AUTO_FREE char *ids = file_proc_value("/proc/self/status", "NSpid");
	bool foreign =
		ids ? strchr(ids, '\t') != NULL : access("/proc/self", F_OK) && !access("/proc/1", F_OK);

	if (!foreign)
		return NULL;
	return error_remedy(
		error_new(EINVAL,
			  "/proc shows another PID namespace than tally's, so its ids mean other tasks"),
		"Give unshare --mount-proc, or give nsenter both -p and -m.");
}

struct error *target_resolve(const struct target_options *options, bool has_command, struct target *out)
{
	AUTO_VALUE(target_free) struct target target = { .inherit = !options->no_inherit };

	if (options->pids.count || options->tids.count) {
		TRY(target_check_proc());
		TRY(choose_tasks(&target, options));
	} else {
		TRY(choose_cgroups(&target, options));
		TRY(choose_cpus(&target, options->cpus));
		bool whole_cpus =
			options->all_cpus || options->cpus || target.cgroups.count || target.containers.count;

		target.kind = has_command && !whole_cpus ? TARGET_COMMAND : TARGET_CPUS;
		if (target.kind == TARGET_COMMAND)
			TRY(target_check_proc());
	}
	*out = MOVE_LEAVING(target, (struct target){ 0 });
	return NULL;
}

struct error *target_online_cpus(const struct target *target, struct cpuset *out)
{
	TRY(cpuset_of_machine("online", out));
	cpuset_intersect(out, &target->cpus);
	return NULL;
}

static void add_threads_of(pid_t pid, thread_list *out)
{
	AUTO_FREE char *path = mem_format("/proc/%d/task", pid);
	AUTO_VEC id_list tids = { 0 };

	proc_list_ids(path, &tids);
	vec_for_each(tid, &tids)
		vec_push(out, (struct thread){ pid, *tid });
}

static bool is_alive(const struct target *target, pid_t id, bool whole_process)
{
	const struct map_entry *start_time = map_find(&target->start_times, id);
	struct task_state state;

	return read_task_state(id, &state) && is_running(&state, whole_process) &&
	       (!start_time || start_time->number == state.start_time);
}

static void add_chosen_threads(const struct target *target, thread_list *out)
{
	AUTO_VEC thread_list found = { 0 };
	AUTO_MAP struct map added = { 0 };

	vec_for_each(pid, &target->pids)
		add_threads_of(*pid, &found);
	vec_for_each(tid, &target->tids)
		vec_push(&found, (struct thread){ process_of(*tid), *tid });
	vec_for_each(thread, &found) {
		/* A main thread that has exited stays listed, but no event can be opened on it. */
		bool gone =
			!thread->pid || (thread->tid == thread->pid && !is_alive(target, thread->tid, false));

		if (!gone && !map_insert(&added, thread->tid)->number++)
			vec_push(out, *thread);
	}
}

void target_threads(const struct target *target, thread_list *out)
{
	AUTO_VEC id_list pids = { 0 };

	switch (target->kind) {
	case TARGET_COMMAND:
		if (target->launch && !target->launch->reaped)
			add_threads_of(target->launch->pid, out);
		break;
	case TARGET_TASKS:
		add_chosen_threads(target, out);
		break;
	case TARGET_CPUS:
		proc_list_ids("/proc", &pids);
		vec_for_each(pid, &pids)
			add_threads_of(*pid, out);
		break;
	}
}

bool target_alive(const struct target *target)
{
	vec_for_each(pid, &target->pids)
		if (is_alive(target, *pid, true))
			return true;
	vec_for_each(tid, &target->tids)
		if (is_alive(target, *tid, false))
			return true;
	return false;
}

void target_free(struct target *target)
{
	vec_free(&target->pids);
	vec_free(&target->tids);
	map_free(&target->start_times);
	strvec_free(&target->cgroups);
	strvec_free(&target->containers);
}

void target_options_free(struct target_options *options)
{
	strvec_free(&options->pids);
	strvec_free(&options->tids);
	strvec_free(&options->cgroups);
	strvec_free(&options->containers);
}

char *thread_comm(pid_t tid)
{
	return file_read("/proc/%d/comm", tid);
}
