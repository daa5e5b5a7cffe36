#include "sym/elf_file.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"
#include "sym/window.h"

enum {
	COPY_LIMIT = 256 << 20,
	NOTES_LIMIT = 64 << 10,
	NOTE_SECTION_LIMIT = 64,
	SEGMENT_LIMIT = 4096,
	SECTION_NAME_LIMIT = 64,
	VARIANT_BYTES = 1 << 20,
};

/* The headers are decoded here because libelf would allocate by whatever counts a file claims. */
static bool read_header(struct elf_file *file, struct window *window)
{
	struct cursor in = window_view(window, 0, sizeof(Elf64_Ehdr));
	const u8 *ident = cursor_take(&in, EI_NIDENT);
	GElf_Ehdr *header = &file->header;

	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0)
		return false;
	memcpy(header->e_ident, ident, EI_NIDENT);
	file->is_64_bit = ident[EI_CLASS] == ELFCLASS64;
	file->swap = (ident[EI_DATA] == ELFDATA2MSB) != (__BYTE_ORDER == __BIG_ENDIAN);
	window->swap = in.swap = file->swap;
	header->e_type = cursor_u16(&in);
	header->e_machine = cursor_u16(&in);
	header->e_version = cursor_u32(&in);
	header->e_entry = cursor_word(&in, file->is_64_bit);
	header->e_phoff = cursor_word(&in, file->is_64_bit);
	header->e_shoff = cursor_word(&in, file->is_64_bit);
	header->e_flags = cursor_u32(&in);
	header->e_ehsize = cursor_u16(&in);
	header->e_phentsize = cursor_u16(&in);
	header->e_phnum = cursor_u16(&in);
	header->e_shentsize = cursor_u16(&in);
	header->e_shnum = cursor_u16(&in);
	header->e_shstrndx = cursor_u16(&in);
	return !in.failed;
}

static void read_segments(struct elf_file *file, struct window *window)
{
	const bool wide = file->is_64_bit;
	const u64 size = file->header.e_phentsize;

	for (u64 i = 0; i < MIN(file->header.e_phnum, SEGMENT_LIMIT); i++) {
		struct cursor in =
			window_view(window, file->header.e_phoff + i * size, MIN(size, sizeof(GElf_Phdr)));
		GElf_Phdr segment = { .p_type = cursor_u32(&in) };

		if (wide)
			segment.p_flags = cursor_u32(&in);
		segment.p_offset = cursor_word(&in, wide);
		segment.p_vaddr = cursor_word(&in, wide);
		segment.p_paddr = cursor_word(&in, wide);
		segment.p_filesz = cursor_word(&in, wide);
		segment.p_memsz = cursor_word(&in, wide);
		if (!wide)
			segment.p_flags = cursor_u32(&in);
		segment.p_align = cursor_word(&in, wide);
		if (in.failed)
			return;
		vec_push(&file->segments, segment);
	}
}

static void read_sections(struct elf_file *file, struct window *window)
{
	const bool wide = file->is_64_bit;
	/* libelf ignores e_shentsize, and must be given the very sections that were checked here. */
	const u64 size = wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr), file_size = file->status.st_size;

	for (u64 i = 0; i < file->header.e_shnum; i++) {
		struct cursor in = window_view(window, file->header.e_shoff + i * size, size);
		GElf_Shdr section = { .sh_name = cursor_u32(&in) };

		section.sh_type = cursor_u32(&in);
		section.sh_flags = cursor_word(&in, wide);
		section.sh_addr = cursor_word(&in, wide);
		section.sh_offset = cursor_word(&in, wide);
		section.sh_size = cursor_word(&in, wide);
		section.sh_link = cursor_u32(&in);
		section.sh_info = cursor_u32(&in);
		section.sh_addralign = cursor_word(&in, wide);
		section.sh_entsize = cursor_word(&in, wide);
		if (in.failed)
			return;
		if (section.sh_type != SHT_NOBITS)
			section.sh_size = MIN(section.sh_size, file_size - MIN(section.sh_offset, file_size));
		vec_push(&file->sections, (struct elf_section){ .header = section });
	}
}

static void name_sections(struct elf_file *file, struct window *window)
{
	size_t table = file->header.e_shstrndx;

	vec_for_each(section, &file->sections) {
		struct cursor name = cursor_over("", 0);

		if (table < file->sections.count)
			name = window_view(window,
					   file->sections.items[table].header.sh_offset +
						   section->header.sh_name,
					   SECTION_NAME_LIMIT);
		section->name = mem_string_n((const char *)name.bytes, name.size);
	}
}

static void look_for_id(struct elf_file *file, struct window *window, u64 offset, u64 size, u64 alignment)
{
	if (file->id.size)
		return;
	struct cursor notes = window_view(window, offset, MIN(size, (u64)NOTES_LIMIT));

	file->id = build_id_in_notes(notes.bytes, notes.size, alignment == 8 ? 8 : 4, file->swap);
}

/* Sections come first because a debug file's segments describe the file that it was split from. */
static void identify(struct elf_file *file, struct window *window)
{
	int notes = 0;

	vec_for_each(section, &file->sections)
		if (section->header.sh_type == SHT_NOTE && notes++ < NOTE_SECTION_LIMIT)
			look_for_id(file, window, section->header.sh_offset, section->header.sh_size,
				    section->header.sh_addralign);
	vec_for_each(segment, &file->segments)
		if (segment->p_type == PT_NOTE && notes++ < 2 * NOTE_SECTION_LIMIT)
			look_for_id(file, window, segment->p_offset, segment->p_filesz, segment->p_align);
	if (!file->id.size)
		file->id = build_id_stand_in(&file->status);
}

struct elf_file *elf_file_open(int fd)
{
	if (fd < 0)
		return NULL;
	AUTO(elf_file_release) struct elf_file *file = NEW(struct elf_file);
	AUTO_WINDOW struct window window = { .fd = fd, .block = WINDOW_SEARCH };

	file->fd = fd;
	file->references = 1;
	if (fstat(fd, &file->status) || !read_header(file, &window))
		return NULL;
	read_segments(file, &window);
	read_sections(file, &window);
	name_sections(file, &window);
	identify(file, &window);
	return MOVE(file);
}

struct elf_file *elf_file_from_memory(const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("elf", MFD_CLOEXEC);

	return fd >= 0 && file_write_all(fd, bytes, size) ? elf_file_open(MOVE_FD(fd)) : NULL;
}

struct elf_file *elf_file_hold(struct elf_file *file)
{
	if (file)
		__atomic_add_fetch(&file->references, 1, __ATOMIC_RELAXED);
	return file;
}

void elf_file_release(struct elf_file *file)
{
	if (!file || __atomic_sub_fetch(&file->references, 1, __ATOMIC_ACQ_REL))
		return;
	close(file->fd);
	vec_for_each(section, &file->sections)
		free(section->name);
	vec_free(&file->sections);
	vec_free(&file->segments);
	free(file);
}

bool elf_file_is_unchanged(const struct elf_file *file)
{
	struct stat now;

	return !fstat(file->fd, &now) && now.st_size == file->status.st_size &&
	       now.st_mtim.tv_sec == file->status.st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == file->status.st_mtim.tv_nsec;
}

u32 elf_file_variant(const struct elf_file *file)
{
	const GElf_Shdr *names =
		elf_file_section(file, ".strtab") ?: elf_file_section(file, ".gnu_debugdata");
	AUTO_WINDOW struct window window = { .fd = file->fd, .block = WINDOW_SEARCH };

	if (!names)
		return 0;
	u64 hash = names->sh_size;

	for (u64 at = 0; at < MIN(names->sh_size, (u64)VARIANT_BYTES); at += WINDOW_SCAN) {
		struct cursor block = window_view(&window, names->sh_offset + at,
						  MIN(names->sh_size - at, (u64)WINDOW_SCAN));

		hash = hash * 31 + hash_bytes(block.bytes, block.size);
	}
	return (u32)hash | 1;
}

bool elf_file_backs(const struct elf_file *file, u64 size)
{
	/* Some file systems count no blocks, but those report no holes either. */
	bool has_holes = lseek(file->fd, 0, SEEK_HOLE) < file->status.st_size;
	u64 stored = has_holes ? file->status.st_blocks * S_BLKSIZE : file->status.st_size;

	return size <= ((u64)ELF_FREE_MIB << 20) + stored * ELF_MAX_RATIO;
}

/* Both kinds of compressed section state it in their first bytes, and libelf holds them to that. */
static u64 inflated_size(const struct elf_file *file, const struct elf_section *section,
			 struct window *window)
{
	bool is_gnu = text_after(section->name, ".zdebug");

	if (section->header.sh_type == SHT_NOBITS)
		return 0;
	if (!is_gnu && !(section->header.sh_flags & SHF_COMPRESSED))
		return section->header.sh_size;
	struct cursor in = window_view(window, section->header.sh_offset, sizeof(Elf64_Chdr)), gnu = in;

	cursor_word(&in, file->is_64_bit); /* the method */
	cursor_take(&gnu, strlen("ZLIB"));
	gnu.swap = __BYTE_ORDER == __LITTLE_ENDIAN;
	u64 size = section->header.sh_flags & SHF_COMPRESSED ? cursor_word(&in, file->is_64_bit)
							     : cursor_u64(&gnu);

	return MAX(size, section->header.sh_size);
}

bool elf_file_fits_libelf(const struct elf_file *file)
{
	AUTO_WINDOW struct window window = { .fd = file->fd, .block = WINDOW_SEARCH, .swap = file->swap };
	u64 size = 0;

	vec_for_each(section, &file->sections)
		if (__builtin_add_overflow(size, inflated_size(file, section, &window), &size))
			return false;
	return elf_file_backs(file, size);
}

Elf *elf_file_begin(const struct elf_file *file)
{
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(file->fd, ELF_C_READ, NULL);

	/* It also opens what it does not take for ELF, and some of its calls then crash. */
	if (elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

bool elf_file_address_of(const struct elf_file *file, u64 offset, u64 *address)
{
	const GElf_Phdr *found = NULL;

	vec_for_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz &&
		    (!found || segment->p_flags & PF_X))
			found = segment;
	if (found)
		*address = offset - found->p_offset + found->p_vaddr;
	return found;
}

bool elf_file_offset_of(const struct elf_file *file, u64 address, u64 *offset)
{
	vec_for_each(segment, &file->segments) {
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) {
			*offset = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

const GElf_Shdr *elf_file_section(const struct elf_file *file, const char *name)
{
	vec_for_each(section, &file->sections)
		if (text_equal(section->name, name) && section->header.sh_type != SHT_NOBITS)
			return &section->header;
	return NULL;
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, u32 type)
{
	vec_for_each(segment, &file->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

bool elf_file_read(const struct elf_file *file, u64 offset, void *out, size_t size)
{
	return pread(file->fd, out, size, (off_t)offset) == (ssize_t)size;
}

void *elf_file_copy(const struct elf_file *file, u64 offset, u64 size)
{
	if (size > MIN((u64)COPY_LIMIT, (u64)file->status.st_size))
		return NULL;
	AUTO_FREE void *copy = mem_alloc(size + 1, 1);

	return elf_file_read(file, offset, copy, size) ? MOVE(copy) : NULL;
}
