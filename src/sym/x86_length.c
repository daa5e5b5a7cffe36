#include "sym/x86_length.h"

#include <string.h>

#include "base/cursor.h"

#define IS_ONE_OF(byte, list) (memchr(list, byte, sizeof(list) - 1) != NULL)

#define LEGACY_PREFIXES "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"
/* Of the map 0F. The groups are the opcodes to which system instructions and hints are added. */
#define GROUPS "\x01\x0d\x18\x1c\x1e\xae\xc7"
#define WITH_IMMEDIATE "\x70\x71\x72\x73\xc2\xc4\xc5\xc6"

enum {
	ESCAPE = 0x0f,
	VEX_2 = 0xc5,
	VEX_3 = 0xc4,
	EVEX = 0x62,
	VZEROUPPER = 0x77,
};

enum opcode_map {
	MAP_NONE,
	MAP_0F,
	MAP_0F38,
	MAP_0F3A,
	MAP_FP16 = 5,
	MAP_FP16_MORE,
};

/* Leaves the cursor after the opcode. */
static enum opcode_map read_opcode(struct cursor *in, u8 *opcode)
{
	u8 first = cursor_u8(in), map = MAP_0F;

	while (IS_ONE_OF(first, LEGACY_PREFIXES) || (first & 0xf0) == 0x40)
		first = cursor_u8(in);
	u8 second = cursor_u8(in);

	if (first == ESCAPE && IS_ONE_OF(second, GROUPS)) {
		*opcode = second;
		return MAP_0F;
	}
	if (first == ESCAPE && (second == 0x38 || second == 0x3a)) {
		map = second == 0x38 ? MAP_0F38 : MAP_0F3A;
	} else if (first == VEX_3 || first == EVEX) {
		map = second & (first == EVEX ? 0x07 : 0x1f);
		cursor_take(in, first == EVEX ? 2 : 1);
	} else if (first != VEX_2) {
		return MAP_NONE;
	}
	*opcode = cursor_u8(in);
	return map <= MAP_0F3A || map == MAP_FP16 || map == MAP_FP16_MORE ? map : MAP_NONE;
}

/* The ModRM byte, and the SIB byte and displacement that it asks for. */
static void skip_operands(struct cursor *in)
{
	u8 modrm = cursor_u8(in), mode = modrm >> 6, base = modrm & 7;

	if (mode == 3)
		return;
	if (base == 4)
		base = cursor_u8(in) & 7;
	cursor_take(in, mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

size_t x86_length(const u8 *bytes, size_t size)
{
	struct cursor in = cursor_over(bytes, size);
	u8 opcode = 0;
	enum opcode_map map = read_opcode(&in, &opcode);

	if (map == MAP_NONE)
		return 0;
	if (map != MAP_0F || opcode != VZEROUPPER)
		skip_operands(&in);
	if (map == MAP_0F3A || (map == MAP_0F && IS_ONE_OF(opcode, WITH_IMMEDIATE)))
		cursor_u8(&in);
	return in.failed ? 0 : size - cursor_left(&in);
}
