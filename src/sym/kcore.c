#include "sym/kcore.h"

#include "base/file.h"
#include "sym/elf_file.h"
#include "sym/kallsyms.h"

enum {
	LARGEST_GAP = 256 << 10, /* between two symbols of one range */
	LISTING_LIMIT = 1 << 30,
	COPY_BYTES = 1 << 20,
};

struct range {
	u64 start, end;
};

typedef VEC(struct range) ranges;
typedef VEC(GElf_Phdr) segments;

/* They give away the kernel's addresses. */
static struct error *create(const char *folder, const char *name, int *fd)
{
	AUTO_FREE char *path = mem_format("%s/%s", folder, name);

	*fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	return *fd < 0 ? error_system(errno, "cannot create %s", path) : NULL;
}

/* A kernel without modules has no list of them, and gets an empty one. */
static struct error *copy_listing(const char *folder, const char *path)
{
	AUTO_CLOSE int from = open(path, O_RDONLY | O_CLOEXEC), to = -1;
	AUTO_STRBUF struct strbuf text = { 0 };

	if (from >= 0 && !file_read_fd(from, LISTING_LIMIT, &text))
		return error_system(errno, "cannot read %s", path);
	TRY(create(folder, basename(path), &to));
	return file_write_all(to, text.text, text.length) ? NULL
							  : error_system(errno, "cannot copy %s", path);
}

/* The kernel's own text, and the pages around the symbols of modules and BPF programs. */
static void find_code(const struct kallsyms *table, ranges *out)
{
	u64 page = getpagesize();

	vec_push(out, (struct range){ table->text_start & -page, roundup(table->text_end, page) });
	vec_for_each(symbol, &table->symbols) {
		struct range around = { symbol->address & -page, (symbol->address & -page) + 2 * page };

		if (!symbol->module)
			continue;
		if (out->count > 1 && around.start <= vec_last(out).end + LARGEST_GAP)
			vec_last(out).end = around.end;
		else
			vec_push(out, around);
	}
}

/* Their offsets are those in `core`. */
static void find_segments(const struct elf_file *core, const ranges *code, segments *out)
{
	vec_for_each(range, code) {
		vec_for_each(whole, &core->segments) {
			u64 start = MAX(range->start, whole->p_vaddr),
			    end = MIN(range->end, whole->p_vaddr + whole->p_filesz);

			if (whole->p_type == PT_LOAD && start < end)
				vec_push(out,
					 (GElf_Phdr){ .p_type = PT_LOAD,
						      .p_flags = PF_R | PF_W | PF_X,
						      .p_offset = whole->p_offset + start - whole->p_vaddr,
						      .p_vaddr = start,
						      .p_filesz = end - start,
						      .p_memsz = end - start,
						      .p_align = getpagesize() });
		}
	}
}

static bool write_headers(int fd, const struct elf_file *core, const segments *parts)
{
	AUTO_STRBUF struct strbuf bytes = { 0 };
	GElf_Ehdr header = core->header;
	u64 offset = roundup(sizeof(header) + parts->count * sizeof(GElf_Phdr), (u64)getpagesize()),
	    first = offset;

	header.e_phoff = sizeof(header);
	header.e_phnum = parts->count;
	strbuf_add_bytes(&bytes, &header, sizeof(header));
	vec_for_each(part, parts) {
		GElf_Phdr moved = *part;

		moved.p_offset = MOVE_LEAVING(offset, offset + part->p_filesz);
		strbuf_add_bytes(&bytes, &moved, sizeof(moved));
	}
	strbuf_repeat(&bytes, 0, (long)(first - bytes.length));
	return file_write_all(fd, bytes.text, bytes.length);
}

static bool write_core(int fd, const struct elf_file *core, const segments *parts)
{
	AUTO_FREE u8 *block = NEW_ARRAY(u8, COPY_BYTES);

	if (!write_headers(fd, core, parts))
		return false;
	vec_for_each(part, parts) {
		for (u64 done = 0; done < part->p_filesz; done += COPY_BYTES) {
			size_t size = MIN(part->p_filesz - done, (u64)COPY_BYTES);

			if (!elf_file_read(core, part->p_offset + done, block, size) ||
			    !file_write_all(fd, block, size))
				return false;
		}
	}
	return true;
}

struct error *kcore_check(void)
{
	AUTO_CLOSE int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);

	return fd >= 0 ? NULL
		       : error_remedy(error_system(errno, "--kcore cannot read /proc/kcore"),
				      "That takes root, and a kernel with CONFIG_PROC_KCORE that is not "
				      "locked down.");
}

struct error *kcore_copy(const char *folder)
{
	AUTO(elf_file_release)
	struct elf_file *core = elf_file_open(open("/proc/kcore", O_RDONLY | O_CLOEXEC));
	AUTO_VALUE(kallsyms_free) struct kallsyms table = { 0 };
	AUTO_VEC ranges code = { 0 };
	AUTO_VEC segments parts = { 0 };
	AUTO_CLOSE int fd = -1;

	kallsyms_read(&table, "/proc/kallsyms", &(bool){ false });
	if (!core || !table.text_start)
		return error_new(EPERM, "cannot find the kernel's code in /proc/kcore and /proc/kallsyms");
	if (mkdir(folder, 0700) && errno != EEXIST)
		return error_system(errno, "cannot create %s", folder);
	TRY(copy_listing(folder, "/proc/kallsyms"));
	TRY(copy_listing(folder, "/proc/modules"));
	TRY(create(folder, "kcore", &fd));
	find_code(&table, &code);
	find_segments(core, &code, &parts);
	return write_core(fd, core, &parts) ? NULL
					    : error_system(errno, "cannot copy /proc/kcore to %s", folder);
}
