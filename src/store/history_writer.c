#include "store/history_writer.h"

#include <libgen.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/draft.h"
#include "base/file.h"
#include "store/history_folder.h"
#include "store/pprof.h"

#define DEFAULT_BYTES (1ULL << 30)
#define DEFAULT_AGE (NS_PER_SECOND * 7 * 86400)
#define TIME_TO_SET_THE_CLOCK (NS_PER_SECOND * 3600)

struct kept_file {
	struct history_file name;
	u64 bytes; /* on disk */
};

struct history_writer {
	char *base;
	u64 max_bytes, max_age;
	int folder_fd;		      /* locked */
	struct timespec folder_mtime; /* as we left it */
	VEC(struct kept_file) files;  /* as they were written */
	u64 bytes;
	u64 tick;
	u64 added_at;	  /* by CLOCK_BOOTTIME; 0 before the first profile */
	u64 ages_at_tick; /* until then, nothing is removed for its age */
};

static bool make_folders(const char *path)
{
	AUTO_FREE char *copy = mem_string(path);

	if (mkdir(path, 0700) == 0 || errno == EEXIST)
		return true;
	return errno == ENOENT && *path && make_folders(dirname(copy)) && mkdir(path, 0700) == 0;
}

static struct error *hold_folder(struct history_writer *writer)
{
	const char *base = writer->base;
	AUTO_CLOSE int base_fd = make_folders(base) ? open(base, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	AUTO_CLOSE int fd = base_fd < 0 ? -1 : file_own_folder(base_fd, HISTORY_FOLDER, O_NOFOLLOW);

	if (fd < 0 || faccessat(fd, ".", W_OK, AT_EACCESS))
		return error_remedy(error_system(errno, "cannot keep a history in %s/" HISTORY_FOLDER, base),
				    "Name a folder of your own with --base.");
	if (flock(fd, LOCK_EX | LOCK_NB) == 0) {
		close_fd(&writer->folder_fd);
		writer->folder_fd = MOVE_FD(fd);
		return NULL;
	}
	if (errno != EWOULDBLOCK)
		return error_system(errno, "cannot lock %s/" HISTORY_FOLDER, base);
	return error_remedy(error_new(EBUSY, "another tally keeps its history in %s", base),
			    "Stop it, or name another folder with --base.");
}

static u64 bytes_on_disk(const struct stat *status)
{
	return MAX(status->st_size, status->st_blocks * 512);
}

static void keep(struct history_writer *writer, const struct history_file *file, const char *name)
{
	struct stat status;

	if (fstatat(writer->folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return;
	vec_push(&writer->files, (struct kept_file){ *file, bytes_on_disk(&status) });
	writer->bytes += bytes_on_disk(&status);
	writer->tick = MAX(writer->tick, file->tick);
}

/* Reads the folder again only if somebody else has changed it, and makes it again if they have removed it. */
static struct error *catch_up(struct history_writer *writer)
{
	AUTO_VEC history_files files = { 0 };
	struct stat status;

	if (fstat(writer->folder_fd, &status) || !status.st_nlink)
		TRY(hold_folder(writer));
	else if (!memcmp(&status.st_mtim, &writer->folder_mtime, sizeof(status.st_mtim)))
		return NULL;
	if (!history_folder_list(writer->folder_fd, &files))
		return error_system(errno, "cannot list %s/" HISTORY_FOLDER, writer->base);
	writer->files.count = writer->bytes = 0;
	vec_for_each(file, &files) {
		AUTO_FREE char *name = history_file_name(file);

		keep(writer, file, name);
	}
	return NULL;
}

struct error *history_writer_open(const struct history_plan *plan, struct history_writer **out)
{
	AUTO(history_writer_close) struct history_writer *writer = NEW(struct history_writer);

	writer->folder_fd = -1;
	writer->base = plan->base ? mem_string(plan->base) : history_default_base();
	writer->max_bytes = plan->max_bytes ?: DEFAULT_BYTES;
	writer->max_age = plan->max_age ?: DEFAULT_AGE;
	if (!writer->base)
		return error_remedy(error_new(ENOENT, "there is no place for a history, as $HOME is not set"),
				    "Name a folder with --base.");
	TRY(hold_folder(writer));
	*out = MOVE(writer);
	return NULL;
}

void history_writer_close(struct history_writer *writer)
{
	if (!writer)
		return;
	close_fd(&writer->folder_fd);
	vec_free(&writer->files);
	free(writer->base);
	free(writer);
}

const char *history_writer_base(const struct history_writer *writer)
{
	return writer->base;
}

/*
 * Only the time of day can say how long nobody wrote. Soon after a boot it may be wrong, so if it says that
 * all the files are too old, they get a stay.
 */
static u64 time_since_last_run(struct history_writer *writer, const struct history_file *first)
{
	u64 last_end = writer->files.count ? history_file_end(&vec_last(&writer->files).name) : first->start;
	u64 pause = first->start - MIN(first->start, last_end);

	if (pause > writer->max_age)
		writer->ages_at_tick = writer->tick + pause + MIN(writer->max_age, TIME_TO_SET_THE_CLOCK);
	return pause + first->duration;
}

static u64 whole_ms(u64 ns)
{
	return ns / NS_PER_MS * NS_PER_MS;
}

static struct history_file next_file(struct history_writer *writer, const struct profile *profile)
{
	struct history_file file = { .start = whole_ms(profile->start_time),
				     .duration = whole_ms(profile->duration) };
	u64 now = clock_read(CLOCK_BOOTTIME);
	u64 passed = writer->added_at ? MAX(whole_ms(now - writer->added_at), file.duration)
				      : time_since_last_run(writer, &file);

	writer->added_at = now;
	file.tick = writer->tick += MAX(passed, NS_PER_MS);
	return file;
}

static struct error *store(struct history_writer *writer, const struct history_file *file,
			   const struct profile *profile)
{
	AUTO_FREE char *name = history_file_name(file);
	AUTO_STRBUF struct strbuf bytes = { 0 };
	AUTO_VALUE(draft_discard) struct draft draft = { .fd = -1 };

	pprof_encode(profile, PPROF_SMALL, &bytes);
	if (bytes.length > writer->max_bytes)
		return error_remedy(
			error_new(EFBIG, "a profile of %zu bytes does not fit in the history", bytes.length),
			"Raise --history-size.");
	if (!draft_open(&draft, writer->folder_fd, ".") ||
	    !file_write_all(draft.fd, bytes.text, bytes.length) || fdatasync(draft.fd) ||
	    !draft_finish(&draft) || !draft_rename(&draft, name))
		return error_system(errno, "cannot write %s/" HISTORY_FOLDER "/%s", writer->base, name);
	keep(writer, file, name);
	return NULL;
}

/*
 * Both clocks must say so: a step misleads the time of day, and a start with that wrong misleads the ticks.
 */
static bool is_too_old(const struct history_writer *writer, const struct history_file *file,
		       const struct history_file *latest)
{
	u64 age = llabs((s64)(history_file_end(latest) - history_file_end(file)));

	return latest->tick >= writer->ages_at_tick && MIN(age, latest->tick - file->tick) >= writer->max_age;
}

static struct error *remove_oldest(struct history_writer *writer, const struct history_file *latest)
{
	struct error *err = NULL;
	size_t kept = 0;

	vec_for_each(file, &writer->files) {
		bool is_over_size = writer->bytes > writer->max_bytes && file != &vec_last(&writer->files);

		if (!is_over_size && !is_too_old(writer, &file->name, latest)) {
			writer->files.items[kept++] = *file;
			continue;
		}
		AUTO_FREE char *name = history_file_name(&file->name);

		if (unlinkat(writer->folder_fd, name, 0) && errno != ENOENT && !err)
			err = error_system(errno, "cannot remove %s/" HISTORY_FOLDER "/%s", writer->base,
					   name);
		writer->bytes -= file->bytes;
	}
	writer->files.count = kept;
	return err;
}

struct error *history_writer_add(struct history_writer *writer, const struct profile *profile)
{
	struct stat status;

	TRY(catch_up(writer));
	struct history_file file = next_file(writer, profile);
	struct error *err = store(writer, &file, profile);

	err = error_first(err, remove_oldest(writer, &file));
	if (fstat(writer->folder_fd, &status) == 0)
		writer->folder_mtime = status.st_mtim;
	return err;
}
