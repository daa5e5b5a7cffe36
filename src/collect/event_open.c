#include "collect/event_open.h"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/file.h"
#include "base/log.h"
#include "event/describe.h"
#include "event/tracefs.h"

enum {
	MOST_PRECISE = 3,
	SPARE_DESCRIPTORS = 64, /* for maps, programs, output and files that are read in passing */
};

/* The descriptor, or a negative errno. */
static int open_once(const struct perf_event_attr *attr, struct event_site site)
{
	unsigned long flags = PERF_FLAG_FD_CLOEXEC | (site.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
	long fd = syscall(SYS_perf_event_open, attr, site.pid, site.cpu, site.group_fd, flags);
	int result = fd < 0 ? -errno : (int)fd;

	if (log_level >= LOG_DEBUG) {
		describe_attr(attr, stderr);
		fprintf(stderr, "sys_perf_event_open: pid %d  cpu %d  group_fd %d  flags %#lx", site.pid,
			site.cpu, site.group_fd, flags);
		fprintf(stderr, fd < 0 ? "\nsys_perf_event_open failed, error %d\n" : " = %d\n", result);
	}
	return result;
}

static bool is_rejected(int result)
{
	return result == -EINVAL || result == -EOPNOTSUPP;
}

static bool is_denied(int result)
{
	return result == -EACCES || result == -EPERM;
}

static bool is_absent(int result)
{
	return result == -ENOENT || result == -ENODEV || result == -ENXIO || result == -EOPNOTSUPP;
}

/* Many PMUs cannot tell a guest from its host, and Apple's cannot count in a guest. */
static int open_for_any_guest(const struct event *event, struct perf_event_attr *attr, struct event_site site)
{
	int result = open_once(attr, site);

	if ((event && event->has_guest_modifier) || !is_rejected(result) ||
	    (result == -EINVAL && !attr->exclude_guest))
		return result;
	attr->exclude_guest ^= 1;
	int second = open_once(attr, site);

	if (second < 0)
		attr->exclude_guest ^= 1;
	return is_rejected(second) ? result : second;
}

static int open_precisely(const struct event *event, struct perf_event_attr *attr, struct event_site site)
{
	if (!event || !event->most_precise || !attr->sample_period)
		return open_for_any_guest(event, attr, site);
	if (!attr->precise_ip)
		attr->precise_ip = MOST_PRECISE;
	for (;; attr->precise_ip--) {
		int result = open_for_any_guest(event, attr, site);

		if (result >= 0 || !attr->precise_ip)
			return result;
	}
}

static int open_as_permitted(struct event *event, struct perf_event_attr *attr, struct event_site site)
{
	int result = open_precisely(event, attr, site);

	if (result != -EACCES || attr->exclude_kernel || (event && event->has_privilege_modifier))
		return result;
	struct perf_event_attr user_only = *attr;

	user_only.exclude_kernel = user_only.exclude_hv = 1;
	user_only.exclude_callchain_kernel = (attr->sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
	int second = open_precisely(event, &user_only, site);

	if (second == -EINVAL)
		return result; /* the PMU cannot tell the modes apart */
	*attr = user_only;     /* also on failure, so that the remedy is the least that would do */
	if (event && (second >= 0 || is_absent(second)))
		event_restrict_to_user(event);
	return second;
}

static s64 read_sysctl(const char *name)
{
	return file_read_number(-1, "/proc/sys/kernel/%s", name);
}

static struct error *explain_denial(struct error *err, const struct perf_event_attr *attr,
				    struct event_site site)
{
	s64 paranoid = read_sysctl("perf_event_paranoid");
	int needed = attr->exclude_kernel ? 2 : 1;

	if (site.pid == -1 || site.is_cgroup)
		needed = 0;
	if (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW)
		needed = -1;
	if (geteuid() == 0)
		return error_remedy(
			err, "Root is refused too. In a container, add CAP_PERFMON (CAP_SYS_ADMIN where "
			     "kernel.perf_event_paranoid is above 2) and let seccomp allow "
			     "perf_event_open; else look at SELinux and lockdown.");
	/* Debian's and Ubuntu's kernels add the levels above 2, which CAP_PERFMON does not pass. */
	if (paranoid > needed)
		return error_remedy(
			err,
			"kernel.perf_event_paranoid is %lld. Run as root or with %s, or run `sysctl "
			"kernel.perf_event_paranoid=%d`.",
			paranoid, paranoid > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON", needed);
	if (site.pid > 0 && err->code == EACCES)
		return error_remedy(err, "To watch another user's task, run as root or with CAP_PERFMON.");
	return error_remedy(
		err, "Run as root or with CAP_PERFMON. In a container, let seccomp allow perf_event_open.");
}

static struct error *explain_invalid(struct error *err, const struct event *event,
				     const struct perf_event_attr *attr, struct event_site site)
{
	s64 top_rate = read_sysctl("perf_event_max_sample_rate");

	if (attr->freq && attr->sample_freq > (u64)top_rate)
		return error_remedy(
			err, "kernel.perf_event_max_sample_rate is %lld: raise it, or sample less often.",
			top_rate);
	if (event && event->parts.count && event->parts.items[0].uncore && site.pid != -1)
		return error_remedy(err, "It counts for a whole package or device: use -a, without cgroups.");
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return error_remedy(
			err, "The length must be 1, 2, 4 or 8 and divide the address. x86 cannot watch "
			     "reads alone: use rw.");
	if (attr->use_clockid && attr->clockid != CLOCK_MONOTONIC && attr->clockid != CLOCK_MONOTONIC_RAW &&
	    attr->type != PERF_TYPE_SOFTWARE)
		return error_remedy(
			err, "Only software events can use this clock: use -k monotonic or monotonic_raw.");
	if (site.group_fd >= 0)
		return error_remedy(
			err, "Its group may need more counters than the PMU has: split it, or add :W.");
	/* x86 says EINVAL for a generic event that the CPU cannot have, and ENOENT for one that it lacks. */
	if (attr->type == PERF_TYPE_HW_CACHE || attr->type == PERF_TYPE_HARDWARE)
		err->code = EOPNOTSUPP;
	return error_remedy(err, "Its PMU may not take these terms or modifiers%s.",
			    attr->sample_period ? ", or may be unable to sample" : "");
}

static struct error *explain(int result, const struct event *event, const struct perf_event_attr *attr,
			     struct event_site site)
{
	const char *name = event ? event->name : "a perf event";

	if (is_rejected(result) && attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return error_remedy(
			error_new(ENOTSUP, "%s cannot record such branches on this machine", name),
			"That takes a hardware event on a CPU that keeps its last branches (LBR, BRS or "
			"BRBE), which most virtual machines hide.");
	if (is_absent(result))
		return error_remedy(error_new(-result, "%s is not supported on this machine", name),
				    "`tally list` shows the events that are.");
	struct error *err = error_system(result, "cannot open %s", name);

	if (is_denied(result))
		return explain_denial(err, attr, site);
	switch (-result) {
	case EINVAL:
		return explain_invalid(err, event, attr, site);
	case ENOSPC:
		return error_remedy(err, "All of the CPU's breakpoint registers are in use.");
	case EBUSY:
		return error_remedy(err, "Another program has the PMU to itself.");
	case EOVERFLOW:
		return error_remedy(err,
				    "kernel.perf_event_max_stack is %lld: raise it, or ask for fewer frames.",
				    read_sysctl("perf_event_max_stack"));
	case ENOSYS:
		return error_remedy(err, "Use a kernel built with CONFIG_PERF_EVENTS.");
	default:
		return err;
	}
}

static struct error *explain_filter(int code, const struct event *event, const struct perf_event_attr *attr)
{
	AUTO_VALUE(tracefs_close) struct tracefs tracefs = { 0 };
	AUTO(error_free) struct error *no_tracefs = tracefs_open(&tracefs);
	AUTO_FREE char *name = no_tracefs || attr->type != PERF_TYPE_TRACEPOINT
				       ? NULL
				       : tracefs_name(&tracefs, attr->config);
	AUTO_FREE char *fields = name ? tracefs_fields(&tracefs, name) : NULL;
	struct error *err =
		error_system(code, "the kernel refuses the filter '%s' on %s", event->filter, event->name);

	return fields ? error_remedy(err, "Compare its fields with ==, !=, <, >, & or ~. They are %s.",
				     fields)
		      : err;
}

struct error *event_open(struct event *event, struct perf_event_attr *attr, struct event_site site, int *fd)
{
	AUTO_CLOSE int opened = open_as_permitted(event, attr, site);

	if (opened < 0)
		return explain(opened, event, attr, site);
	if (event && event->filter && ioctl(opened, PERF_EVENT_IOC_SET_FILTER, event->filter))
		return explain_filter(errno, event, attr);
	*fd = MOVE_FD(opened);
	return NULL;
}

struct error *event_open_try(const char *text, struct event_site site)
{
	AUTO_VALUE(event_list_free) struct event_list list = { 0 };
	AUTO_CLOSE int fd = -1;

	TRY(event_list_parse(&list, text));
	struct perf_event_attr attr = attr_for_counting(&list, 0, 0, (struct attr_context){ 0 });

	return event_open(list.events.items, &attr, site, &fd);
}

int event_open_clock(pid_t tid)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.exclude_kernel = 1 };
	int fd = -1;

	error_free(event_open(NULL, &attr, (struct event_site){ tid, -1, -1, false }, &fd));
	return fd;
}

bool event_open_unsupported(const struct error *err)
{
	return err && is_absent(-err->code);
}

struct error *event_open_reserve(size_t count)
{
	AUTO_STRVEC strvec open_now = { 0 };
	struct rlimit limit;

	file_list(&open_now, "/proc/self/fd");
	rlim_t wanted = open_now.count + count + SPARE_DESCRIPTORS;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return NULL;
	/* All that is allowed, since threads may yet be born, and some callers can do with fewer. */
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	/* Raising the hard limit needs CAP_SYS_RESOURCE. */
	if (wanted <= limit.rlim_max || setrlimit(RLIMIT_NOFILE, &(struct rlimit){ wanted, wanted }) == 0)
		return NULL;
	return error_remedy(error_new(EMFILE, "this needs %llu file descriptors, and the limit is %llu",
				      (u64)wanted, (u64)limit.rlim_max),
			    "Raise `ulimit -n`, or watch fewer events, threads or cgroups.");
}
