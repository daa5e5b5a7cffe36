#include "store/load.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "store/perfdata_profile.h"
#include "store/pprof.h"

enum {
	MAX_PPROF_BYTES = 1 << 30,
};

const char *load_default_path(void)
{
	return access(DEFAULT_RECORDING, F_OK) != 0 && access("perf.data", F_OK) == 0 ? "perf.data"
										      : DEFAULT_RECORDING;
}

/* Reads no further than the magic number, which decides how the rest is read. */
static struct error *read_magic(int fd, struct strbuf *out)
{
	while (out->length < PERFDATA_MAGIC_SIZE) {
		char bytes[PERFDATA_MAGIC_SIZE];
		ssize_t size = TEMP_FAILURE_RETRY(read(fd, bytes, PERFDATA_MAGIC_SIZE - out->length));

		if (size < 0)
			return error_new(errno, "%s", strerror(errno));
		if (!size)
			break;
		strbuf_add_bytes(out, bytes, size);
	}
	return out->length ? NULL : error_new(ENODATA, "it is empty");
}

/* `bytes` holds its start. */
static struct error *read_pprof(int fd, struct strbuf *bytes, struct profile **out)
{
	struct stat status;
	bool is_too_large = !fstat(fd, &status) && status.st_size > MAX_PPROF_BYTES;

	TRY(pprof_check_start(bytes->text, bytes->length));
	if (!is_too_large && file_read_fd(fd, MAX_PPROF_BYTES, bytes))
		return pprof_decode(bytes->text, bytes->length, out);
	if (is_too_large || errno == EFBIG)
		return error_remedy(error_new(EFBIG, "it passes the limit of %d MiB for a pprof file",
					      MAX_PPROF_BYTES >> 20),
				    PPROF_LIMIT_REMEDY);
	return error_new(errno, "%s", strerror(errno));
}

struct error *load_pprof(int fd, struct profile **out)
{
	AUTO_STRBUF struct strbuf bytes = { 0 };

	TRY(read_magic(fd, &bytes));
	return read_pprof(fd, &bytes, out);
}

static struct error *load_fd(int fd, const char *name, const char *folder, struct stored *out)
{
	AUTO_STRBUF struct strbuf bytes = { 0 };

	TRY(read_magic(fd, &bytes));
	if (bytes.length == PERFDATA_MAGIC_SIZE && perfdata_has_magic(bytes.text))
		return perfdata_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), bytes.text, name, folder, &out->stream);
	return read_pprof(fd, &bytes, &out->profile);
}

struct error *load_check_owner(uid_t owner)
{
	if (!owner || owner == geteuid())
		return NULL;
	return error_remedy(error_new(EPERM, "it belongs to neither you nor root"),
			    "Use -f to read it all the same.");
}

static struct error *load_path(const char *path, bool force, struct stored *out)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0) {
		struct error *err = error_new(errno, "%s", strerror(errno));

		return err->code == ENOENT
			       ? error_remedy(err, "Make a recording with `tally record`, or name another.")
			       : err;
	}
	if (!force)
		TRY(load_check_owner(status.st_uid));
	if (!S_ISDIR(status.st_mode))
		return load_fd(fd, path, NULL, out);
	AUTO_CLOSE int first = file_open_in_root(fd, PERFDATA_DIRECTORY_FILE);

	if (first < 0)
		return error_system(errno,
				    "it is a directory, and not a recording: " PERFDATA_DIRECTORY_FILE);
	return load_fd(first, path, path, out);
}

void stored_free(struct stored *stored)
{
	profile_free(stored->profile);
	perfdata_close(stored->stream);
}

struct error *load_stored(const char *path, bool force, struct stored *out)
{
	if (text_equal(path, "-"))
		return error_prefix(load_fd(STDIN_FILENO, "standard input", NULL, out),
				    "cannot read standard input");
	return error_prefix(load_path(path, force, out), "cannot read %s", path);
}

struct error *load_description(struct stored *stored)
{
	if (!stored->stream)
		return NULL;
	TRY(error_prefix(perfdata_complete_header(stored->stream), "cannot read %s", stored->stream->name));
	stored->profile = profile_new();
	perfdata_header_describe(&stored->stream->header, stored->profile);
	return NULL;
}

struct error *load_profile(const char *path, bool force, const struct filter *filter, struct profile **out)
{
	AUTO_VALUE(stored_free) struct stored stored = { 0 };

	TRY(load_stored(path, force, &stored));
	if (stored.stream)
		return perfdata_profile(stored.stream,
					&(struct profile_wishes){ .replay.filter = filter, .branches = true },
					out);
	*out = MOVE(stored.profile);
	return NULL;
}

void load_code_search(const struct stored *stored, struct code_search *search)
{
	search->kcore_kallsyms = stored->stream->kallsyms;
	search->bpf =
		(struct bpf_recording){ perfdata_feature(&stored->stream->header, FEATURE_BPF_PROG_INFO),
					perfdata_feature(&stored->stream->header, FEATURE_BPF_BTF) };
	search->trust_paths = true;
}
