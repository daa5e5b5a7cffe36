#include "records/proc_scan.h"

#include "base/file.h"
#include "base/text.h"

struct thread_status {
	char name[16];
	s32 pid;
	bool zombie;
	bool has_memory; /* false for kernel threads and zombies */
};

/* The kernel escapes line breaks in the name, so a field can only be found at the start of a line. */
static const char *field(const char *status, const char *line_start)
{
	const char *found = strstr(status, line_start);

	return found ? found + strlen(line_start) : NULL;
}

static void unescape_name(const char *text, char *name, size_t size)
{
	for (size_t length = 0; length + 1 < size && *text && *text != '\n'; text++) {
		bool escaped = text[0] == '\\' && (text[1] == 'n' || text[1] == '\\');

		text += escaped;
		name[length++] = (char)(escaped && *text == 'n' ? '\n' : *text);
	}
}

/* To a worker's own name, such as kworker/0:1, /proc adds the queue that it last served. */
static void drop_work_queue(char *name)
{
	char *number = text_after(name, "kworker/") ? strchr(name, ':') : NULL;

	if (number)
		number[strcspn(number, "+-")] = '\0';
}

/* The whole file is read, since the line of groups, which comes before those on memory, has no bound. */
static bool read_status(s32 pid, const char *tid, struct thread_status *out)
{
	AUTO_FREE char *status = file_read("/proc/%d/task/%s/status", pid, tid);
	const char *name = status ? text_after(status, "Name:\t") : NULL;

	if (!name)
		return false;
	const char *state = field(status, "\nState:\t") ?: "";

	*out = (struct thread_status){ .pid = (s32)strtol(field(status, "\nTgid:\t") ?: "", NULL, 10),
				       .zombie = *state == 'Z' || *state == 'X',
				       .has_memory = field(status, "\nVmSize:") != NULL };
	unescape_name(name, out->name, sizeof(out->name));
	if (!out->has_memory)
		drop_work_queue(out->name);
	return true;
}

static u64 take_number(char **text, int base)
{
	u64 number = strtoull(*text, text, base);

	*text += **text != '\0';
	return number;
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE    PATH". False unless it is as `executable` says. */
static bool parse_mapping(char *line, bool executable, struct record_mmap *out)
{
	char *permissions = strchr(line, ' ');

	if (!permissions || strnlen(permissions, 6) < 6 || (permissions[3] == 'x') != executable)
		return false;
	*out = (struct record_mmap){ .start = take_number(&line, 16), .executable = executable };
	out->length = take_number(&line, 16) - out->start;
	line = permissions + 6;
	out->offset = take_number(&line, 16);
	out->major = take_number(&line, 16);
	out->minor = take_number(&line, 16);
	out->inode = take_number(&line, 10);
	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';
	out->path = *line ? line : "//anon";
	return !text_equal(line, "[vsyscall]");
}

/* Through a thread, since /proc/PID/maps is empty once the main thread has exited. False if it has gone. */
static bool scan_mappings(s32 pid, s32 tid, bool executable, record_sink *sink, void *context)
{
	AUTO_FREE char *path = mem_format("/proc/%d/task/%d/maps", pid, tid);
	AUTO_FCLOSE FILE *maps = fopen(path, "re");
	struct record record = { .type = PERF_RECORD_MMAP2, .pid = pid, .tid = tid, .cpu = -1 };
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	bool any = false;

	if (!maps)
		return errno != ENOENT && errno != ESRCH;
	for (; getline(&line, &capacity, maps) > 0; any = true)
		if (parse_mapping(line, executable, &record.mmap))
			sink(context, &record);
	return any && !ferror(maps);
}

void proc_scan_process(s32 pid, record_sink *sink, void *context)
{
	AUTO_STRVEC strvec tids = { 0 };
	AUTO_VEC VEC(s32) with_memory = { 0 };
	AUTO_VEC VEC(s32) zombies = { 0 };
	struct record record = { .type = PERF_RECORD_COMM, .pid = pid, .cpu = -1 };
	struct thread_status status;

	if (!file_list(&tids, "/proc/%d/task", pid))
		return;
	vec_for_each(tid, &tids) {
		if (!read_status(pid, *tid, &status) || status.pid != pid)
			continue;
		record.tid = (s32)strtol(*tid, NULL, 10);
		record.comm = status.name;
		sink(context, &record);
		if (status.zombie)
			vec_push(&zombies, record.tid);
		else if (status.has_memory)
			vec_push(&with_memory, record.tid);
	}
	vec_for_each(tid, &with_memory)
		if (scan_mappings(pid, *tid, true, sink, context))
			break;
	vec_for_each(tid, &zombies)
		sink(context,
		     &(struct record){ .type = PERF_RECORD_EXIT, .pid = pid, .tid = *tid, .cpu = -1 });
}

void proc_scan_data(s32 pid, record_sink *sink, void *context)
{
	scan_mappings(pid, pid, false, sink, context);
}

bool proc_scan_is_denied(s32 pid)
{
	AUTO_FREE char *path = mem_format("/proc/%d/maps", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 && errno == EACCES;
}
