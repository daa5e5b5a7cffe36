#include "sym/elf_inflate.h"

#include <libdeflate.h>
#include <zstd.h>

#include "base/cleanup.h"
#include "base/mem.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

static bool inflate_into(void *out, const GElf_Chdr *method, const void *in, size_t in_size)
{
	if (method->ch_type == ELFCOMPRESS_ZSTD)
		return ZSTD_decompress(out, method->ch_size, in, in_size) == method->ch_size;
	if (method->ch_type != ELFCOMPRESS_ZLIB)
		return false;
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool is_whole =
		inflater && !libdeflate_zlib_decompress(inflater, in, in_size, out, method->ch_size, NULL);

	libdeflate_free_decompressor(inflater);
	return is_whole;
}

void *elf_inflate(Elf *elf, Elf_Scn *section)
{
	size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Shdr header;
	GElf_Chdr method;

	if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &method))
		return NULL;
	/* Which of the two libdw reads depends on its version. */
	Elf_Data *raw = elf_rawdata(section, NULL), *converted = elf_getdata(section, NULL);
	AUTO_FREE void *bytes = mem_resize(NULL, method.ch_size, 1);

	if (!raw || !converted ||
	    !inflate_into(bytes, &method, (char *)raw->d_buf + skipped, raw->d_size - skipped))
		return NULL;
	header.sh_flags &= ~SHF_COMPRESSED;
	header.sh_size = method.ch_size;
	gelf_update_shdr(section, &header);
	*raw = *converted = (Elf_Data){ .d_buf = bytes,
					.d_type = ELF_T_BYTE,
					.d_version = EV_CURRENT,
					.d_size = method.ch_size,
					.d_align = 1 };
	return MOVE(bytes);
}
