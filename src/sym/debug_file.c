#include "sym/debug_file.h"

#include <lzma.h>
#include <sys/mman.h>
#include <zlib.h>

#include "base/file.h"
#include "sym/cache.h"
#include "sym/window.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define CHECKSUM_LIMIT (4LL << 30)

enum {
	XZ_MEMORY_LIMIT = 128 << 20
};

/* Takes `debug` over. */
static struct elf_file *if_useful(struct elf_file *debug, const struct debug_search *search)
{
	if (debug && elf_file_section(debug, search->section))
		return debug;
	elf_file_release(debug);
	return NULL;
}

static bool has_checksum(const struct elf_file *file, u32 expected)
{
	AUTO_WINDOW struct window window = { .fd = file->fd, .block = WINDOW_SCAN };
	u32 crc = 0;

	if (file->status.st_size > CHECKSUM_LIMIT || !elf_file_backs(file, file->status.st_size))
		return false;
	for (off_t at = 0; at < file->status.st_size; at += WINDOW_SCAN) {
		struct cursor block = window_view(&window, at, WINDOW_SCAN);

		crc = crc32(crc, block.bytes, block.size);
	}
	return crc == expected;
}

/* A debuglink's checksum serves where there is no build-id; comparing ids spares reading the whole file. */
static struct elf_file *try_path(int root_fd, const char *path, const struct debug_search *search, u32 crc)
{
	AUTO(elf_file_release)
	struct elf_file *debug = if_useful(elf_file_open(file_open_in_root(root_fd, path)), search);

	if (!debug)
		return NULL;
	bool matches = build_id_stand_in_size(search->id) ? has_checksum(debug, crc)
							  : build_id_equal(&debug->id, search->id);

	return matches ? MOVE(debug) : NULL;
}

static struct elf_file *by_link(int root_fd, const struct debug_search *search)
{
	static const char *const places[] = { "%.*s/%s", "%.*s/.debug/%s", DEBUG_FOLDER "%.*s/%s" };
	const struct elf_file *file = search->file;
	const GElf_Shdr *section = file ? elf_file_section(file, ".gnu_debuglink") : NULL;
	const char *slash = strrchr(search->path, '/') ?: search->path;
	struct elf_file *debug = NULL;

	if (!section)
		return NULL;
	AUTO_WINDOW struct window window = { .fd = file->fd, .block = WINDOW_SEARCH, .swap = file->swap };
	struct cursor link = window_view(&window, section->sh_offset, section->sh_size);
	const char *name = cursor_string(&link);

	cursor_seek(&link, roundup(link.offset, 4));
	u32 crc = cursor_u32(&link);

	for (size_t i = 0; i < ARRAY_SIZE(places) && !debug && !link.failed; i++) {
		AUTO_FREE char *path = mem_format(places[i], (int)(slash - search->path), search->path, name);

		debug = try_path(root_fd, path, search, crc);
	}
	return debug;
}

struct elf_file *debug_file_under(int root_fd, const struct debug_search *search)
{
	const struct build_id_text hex = build_id_format(search->id);
	AUTO_FREE char *by_id = mem_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2);

	return try_path(root_fd, by_id, search, 0) ?: by_link(root_fd, search);
}

struct elf_file *debug_file_cached(const struct debug_search *search)
{
	return if_useful(cache_open(search->id, "debug"), search)
		       ?: if_useful(cache_open(search->id, "elf"), search);
}

struct elf_file *debug_file_unpack(const struct elf_file *file, struct effort *effort)
{
	const GElf_Shdr *section = elf_file_section(file, ".gnu_debugdata");
	AUTO_FREE u8 *packed = section ? elf_file_copy(file, section->sh_offset, section->sh_size) : NULL;
	AUTO_VALUE(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	u8 block[16 << 10];

	if (!packed)
		return NULL;
	AUTO_CLOSE int fd = memfd_create("gnu_debugdata", MFD_CLOEXEC);
	lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);

	stream.next_in = packed;
	stream.avail_in = section->sh_size;
	while (status == LZMA_OK && effort_spend(effort, sizeof(block))) {
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		status = lzma_code(&stream, LZMA_FINISH);
		if (!file_write_all(fd, block, sizeof(block) - stream.avail_out))
			return NULL;
	}
	return status == LZMA_STREAM_END ? elf_file_open(MOVE_FD(fd)) : NULL;
}

u64 debug_file_shift(const struct elf_file *debug, const struct elf_file *file)
{
	const GElf_Shdr *text = elf_file_section(file, ".text");

	vec_for_each(section, &debug->sections)
		if (text && !strcmp(section->name, ".text") && section->header.sh_size == text->sh_size)
			return text->sh_addr - section->header.sh_addr;
	return 0;
}
