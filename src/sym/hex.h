/* Hexadecimal numbers, read several times faster than by strtoull(): kallsyms and perf maps have many. */
#pragma once

#include "base/util.h"

/* -1 if it is no digit. */
static inline int hex_digit(char character)
{
	if (character >= '0' && character <= '9')
		return character - '0';
	character |= 0x20;
	return character >= 'a' && character <= 'f' ? character - 'a' + 10 : -1;
}

/* Reads a number, with or without "0x", and gives its end: `text` itself if there is none. */
static inline const char *hex_read(const char *text, u64 *out)
{
	u64 value = 0;

	if (text[0] == '0' && (text[1] | 0x20) == 'x' && hex_digit(text[2]) >= 0)
		text += 2;
	for (int digit; (digit = hex_digit(*text)) >= 0; text++)
		value = value << 4 | digit;
	*out = value;
	return text;
}
