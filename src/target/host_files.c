#include "target/host_files.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"

/* Podman's list takes under 1 KiB a container, and the other files describe one container each. */
enum {
	FILE_LIMIT = 16 << 20
};

struct host_files host_files_open(void)
{
	const char *root = getenv("TALLY_HOST_ROOT");

	if (!root || !*root)
		root = "/";
	int fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		log_note("containers get no names: cannot open TALLY_HOST_ROOT '%s': %s", root,
			 strerror(errno));
	return (struct host_files){ root, fd };
}

bool host_files_read(const struct host_files *host, const char *path, struct strbuf *out)
{
	AUTO_CLOSE int fd = file_open_in_root(host->root_fd, path);

	return fd >= 0 && file_read_fd(fd, FILE_LIMIT, out);
}

static json_t *parse(int fd)
{
	AUTO_STRBUF struct strbuf text = { 0 };

	if (fd < 0 || !file_read_fd(fd, FILE_LIMIT, &text))
		return NULL;
	/* "No limit" is written as 2^64 - 1, which jansson's integers cannot hold. */
	return json_loadb(strbuf_text(&text), text.length, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
}

json_t *host_files_json(const struct host_files *host, const char *path_format, ...)
{
	AUTO_STRBUF struct strbuf path = { 0 };

	STRBUF_ADD_VARARGS(&path, path_format);
	AUTO_CLOSE int fd = file_open_in_root(host->root_fd, strbuf_text(&path));

	return parse(fd);
}

json_t *host_files_digest(const struct host_files *host, const char *path, host_file_digest *digest,
			  json_t *cache, json_t *next_cache)
{
	AUTO_CLOSE int fd = file_open_in_root(host->root_fd, path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return NULL;
	AUTO_JSON json_t *stamp =
		json_sprintf("%ju %jd %jd.%ld", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
			     (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
	json_t *entry = json_incref(json_object_get(cache, path));

	if (!json_equal(json_object_get(entry, "stamp"), stamp)) {
		AUTO_JSON json_t *content = parse(fd);

		json_decref(entry);
		entry = json_pack("{sOso?}", "stamp", stamp, "digest", digest(content));
	}
	json_object_set_new_nocheck(next_cache, path, entry);
	return json_object_get(json_object_get(next_cache, path), "digest");
}
