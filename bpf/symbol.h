/* A question for the kernel about its own symbols. Include it after the integer types. */
#pragma once

enum {
	SYMBOL_TEXT_SIZE = 640 /* the longest name of a symbol and of a module, and two numbers */
};

/* The program fills in whichever half is zero. An address that is unknown, or hidden from us, stays 0. */
struct symbol_query {
	u64 address;
	char text[SYMBOL_TEXT_SIZE]; /* given, a name; filled in, "NAME+0xOFFSET/0xSIZE [MODULE]" */
};
