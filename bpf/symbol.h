/* A question for the kernel about its own symbols. Include it after the integer types. */
#pragma once

enum {
	SYMBOL_TEXT_SIZE = 384 /* what the BPF stack can spare */
};

/* The program fills in whichever half is zero. What is unknown, hidden from us or too long stays so. */
struct symbol_query {
	u64 address;
	char text[SYMBOL_TEXT_SIZE]; /* given, a name; filled in, "NAME+0xOFFSET/0xSIZE [MODULE]" */
};
