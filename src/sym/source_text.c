#include "sym/source_text.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

enum {
	FILE_LIMIT = 64 << 20,
	LINE_LIMIT = 400, /* minified and generated sources have lines of megabytes */
};

/* The caller frees it. */
static char *local_path(const struct source_paths *paths, const char *path)
{
	if (!paths->prefix || *path != '/')
		return mem_string(path);
	for (int i = 0; i < paths->strip && strchr(path + 1, '/'); i++)
		path = strchr(path + 1, '/');
	return mem_format("%s%s", paths->prefix, path);
}

static int open_under(const char *folder, const char *path)
{
	AUTO_FREE char *whole = mem_format("%s%s%s", folder, *folder ? "/" : "", path);

	return file_open_regular(whole);
}

static void split_lines(struct source_file *file)
{
	char *text = file->text.text, *end = text + file->text.length;

	for (char *line = text + (text_after(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
	     line < end;) {
		char *newline = memchr(line, '\n', end - line) ?: end;
		size_t length = newline - line - (newline > line && newline[-1] == '\r');

		vec_push(&file->starts, line - text);
		if (length > LINE_LIMIT)
			memcpy(line + LINE_LIMIT - strlen("..."), "...", sizeof("..."));
		line[length] = '\0';
		line = newline + 1;
	}
}

static void read_file(const struct source_paths *paths, const char *path, struct source_file *out)
{
	AUTO_FREE char *local = local_path(paths, path);
	AUTO_CLOSE int fd = paths->symfs ? open_under(paths->symfs, local) : -1;
	struct stat status;

	if (fd < 0)
		fd = open_under("", local);
	if (fd < 0 || fstat(fd, &status) || !status.st_size) {
		log_verbose("no source text in %s", local);
		return;
	}
	/* Whoever built the program chose the path, and could have chosen /etc/shadow. */
	if (!geteuid() && !(status.st_mode & S_IROTH)) {
		log_note("%s is not shown: root is given only source files that everybody may read", local);
		return;
	}
	out->written = status.st_mtime;
	if (file_read_fd(fd, FILE_LIMIT, &out->text) && out->text.length)
		split_lines(out);
}

const char *source_texts_line(struct source_texts *texts, const char *path, u32 number,
			      const struct elf_file *code, bool *is_newer)
{
	u32 index = intern_string(&texts->names, path);

	if (index == texts->files.count)
		read_file(&texts->paths, path, vec_extend(&texts->files, 1));
	const struct source_file *file = &texts->files.items[index];

	if (!number || number > file->starts.count)
		return NULL;
	*is_newer |= file->written > code->status.st_mtime;
	return file->text.text + file->starts.items[number - 1];
}

void source_texts_free(struct source_texts *texts)
{
	vec_for_each(file, &texts->files) {
		strbuf_free(&file->text);
		vec_free(&file->starts);
	}
	vec_free(&texts->files);
	intern_free(&texts->names);
}
