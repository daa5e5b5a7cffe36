/* The names of the variables in files. Each file's are read once, into a table. For one thread at a time. */
#pragma once

#include "base/map.h"
#include "sym/dso.h"

/* All zero is an empty one. */
struct variables {
	struct map by_dso;
};

/* A mapping of a file's code, which tells where the rest of the file was loaded. */
struct code_mapping {
	struct dso *dso;
	u64 start, end, offset;
};

struct variable {
	const char *name; /* as the file has it, or NULL; it lives as long as the table */
	u64 offset;	  /* of the address, from the variable's start */
};

/* False if `address` lies in none of the segments of that file. */
bool variables_find(struct variables *variables, const struct code_mapping *code, u64 address,
		    struct variable *out);
void variables_free(struct variables *variables);
