/*
 * make_hits FILE [kernel]: writes to standard output a made-up recording of the code in an ELF file, for
 * tests of `annotate`. With `kernel`, the file stands for a vmlinux. Standard input has lines such as these,
 * with the linker's addresses in hexadecimal:
 *
 *   sample ADDRESS SAMPLES PERIOD
 *   block FIRST LAST RUNS CYCLES     the cycles of one run, or 0 if the CPU gave none
 */
#include <err.h>

#include "model/branches.h"
#include "store/pprof.h"
#include "sym/dso.h"
#include "sym/kernel.h"

struct maker {
	struct profile *profile;
	struct elf_file *elf;
	u32 file;
	u64 base; /* taken from an offset in the file, gives a frame's */
};

static u32 frame_at(const struct maker *maker, u64 address)
{
	u64 offset;

	if (!elf_file_offset_of(maker->elf, address, &offset))
		errx(1, "%llx is not in the file", address);
	return profile_frame(maker->profile, maker->file, offset - maker->base, 0);
}

static void add_line(const struct maker *maker, char *line)
{
	bool is_block = *line == 'b';
	char *rest = line + strcspn(line, " ");
	u32 first = frame_at(maker, strtoull(rest, &rest, 16));
	u32 last = is_block ? frame_at(maker, strtoull(rest, &rest, 16)) : 0;
	u64 count = strtoull(rest, &rest, 10), weight = strtoull(rest, &rest, 10);

	if (is_block)
		branches_add(maker->profile, &(struct profile_branch){ .start = first,
								       .from = last,
								       .to = first,
								       .cycles = weight,
								       .count = count });
	else
		profile_add(maker->profile, profile_stack(maker->profile, &first, 1), 0, 0, count, weight);
}

static void name_frames(const struct maker *maker, struct dso *dso)
{
	struct profile *profile = maker->profile;
	AUTO_FREE struct place *places = NEW_ARRAY(struct place, profile->frames.count);
	AUTO_INTERN struct intern strings = { 0 };

	for (size_t i = 0; i < profile->frames.count; i++)
		places[i].offset = profile->frames.items[i].offset + maker->base;
	dso_name(dso, places, profile->frames.count, &strings);
	for (size_t i = 1; i < profile->frames.count; i++)
		if (places[i].size)
			profile->frames.items[i].function = profile_function(profile, places[i].name, NULL,
									     places[i].start - maker->base);
}

int main(int argc, char **argv)
{
	AUTO(dsos_free) struct dsos *dsos = dsos_new(&(struct dsos_options){ 0 });
	AUTO(dso_release) struct dso *dso = dsos_find(dsos, argc > 1 ? argv[1] : "", &(struct build_id){ 0 });
	AUTO(elf_file_release) struct elf_file *elf = dso_elf(dso);
	AUTO(profile_free) struct profile *profile = profile_new();
	AUTO_STRBUF struct strbuf out = { 0 };
	bool is_kernel = argc > 2;
	char line[256];

	if (!elf)
		errx(2, "name an ELF file by its whole path");
	const struct profile_file file = {
		.path = profile_string(profile, is_kernel ? KERNEL_OBJECT : argv[1]),
		.build_id = profile_string(profile, build_id_format(&elf->id).text),
		.cpumode = is_kernel ? CPUMODE_KERNEL : CPUMODE_USER
	};
	const struct maker maker = { profile, elf, profile_file(profile, &file),
				     is_kernel ? elf_file_section(elf, ".text")->sh_offset : 0 };

	profile_add_event(profile, "cycles", NULL);
	while (fgets(line, sizeof(line), stdin))
		add_line(&maker, line);
	name_frames(&maker, dso);
	pprof_encode(profile, PPROF_QUICK, &out);
	return fwrite(out.text, 1, out.length, stdout) != out.length;
}
