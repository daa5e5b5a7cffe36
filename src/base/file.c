#include "base/file.h"

#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/text.h"

/* Above kallsyms, the largest text that the kernel gives. */
enum {
	KERNEL_FILE_LIMIT = 256 << 20
};

const char *sysfs_root(void)
{
	return getenv("SYSFS_PATH") ?: "/sys";
}

bool file_read_fd(int fd, size_t limit, struct strbuf *out)
{
	size_t start = out->length;

	for (;;) {
		size_t before = out->length, chunk = MIN(MAX(before - start, 1024), 1UL << 20);
		ssize_t got = read(fd, strbuf_extend(out, chunk), chunk);

		strbuf_truncate(out, before + MAX(got, 0));
		if (got == 0 || (got < 0 && errno != EINTR))
			return got == 0;
		if (out->length - start > limit) {
			errno = EFBIG;
			return false;
		}
	}
}

char *file_read(const char *path_format, ...)
{
	AUTO_STRBUF struct strbuf path = { 0 };
	AUTO_STRBUF struct strbuf text = { 0 };

	STRBUF_ADD_VARARGS(&path, path_format);
	AUTO_CLOSE int fd = open(strbuf_text(&path), O_RDONLY | O_CLOEXEC);

	if (fd < 0 || !file_read_fd(fd, KERNEL_FILE_LIMIT, &text))
		return NULL;
	if (text.length && text.text[text.length - 1] == '\n')
		strbuf_truncate(&text, text.length - 1);
	return strbuf_take(&text);
}

s64 file_read_number(s64 fallback, const char *path_format, ...)
{
	AUTO_STRBUF struct strbuf path = { 0 };
	char *end;

	STRBUF_ADD_VARARGS(&path, path_format);
	AUTO_FREE char *text = file_read("%s", strbuf_text(&path));

	if (!text)
		return fallback;
	s64 number = strtoll(text, &end, 10);

	return end == text ? fallback : number;
}

char *file_proc_value(const char *path, const char *key)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char line[256];

	while (file && fgets(line, sizeof(line), file))
		if (text_after(line, key) && strchr(line, ':'))
			return mem_string(text_trim(strchr(line, ':') + 1));
	return NULL;
}

bool file_list(strvec *out, const char *path_format, ...)
{
	AUTO_STRBUF struct strbuf path = { 0 };

	STRBUF_ADD_VARARGS(&path, path_format);
	AUTO_CLOSEDIR DIR *folder = opendir(strbuf_text(&path));

	if (!folder)
		return false;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			vec_push(out, mem_string(entry->d_name));
	strvec_sort(out);
	return true;
}

struct error *file_check_readable(const char *path)
{
	return path && access(path, R_OK) != 0 ? error_system(errno, "cannot read %s", path) : NULL;
}

int file_open_in_root(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	AUTO_CLOSE int path_fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));

	return path_fd < 0 ? -1 : file_reopen_regular(path_fd);
}

int file_reopen_regular(int path_fd)
{
	struct stat status;
	char path[40];

	if (fstat(path_fd, &status))
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	/* O_NONBLOCK, or the file's owner could stall us with a lease. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int file_open_regular(const char *path)
{
	AUTO_CLOSE int path_fd = open(path, O_PATH | O_CLOEXEC);

	return path_fd < 0 ? -1 : file_reopen_regular(path_fd);
}

int file_own_folder(int parent, const char *name, int flags)
{
	struct stat status;

	if (mkdirat(parent, name, 0700) && errno != EEXIST)
		return -1;
	AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags);

	if (fd < 0 || fstat(fd, &status))
		return -1;
	errno = EPERM;
	return status.st_uid == geteuid() ? MOVE_FD(fd) : -1;
}

int file_direct_folder(int parent, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };

	return (int)syscall(SYS_openat2, parent, path, &how, sizeof(how));
}
