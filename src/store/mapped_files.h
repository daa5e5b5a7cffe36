/* The files that a perf.data maps, their build-ids, and which of them its samples lie in. */
#pragma once

#include "store/replay.h"

/* One for each file as the mappings describe it, so two containers' /bin/app are two. */
struct mapped_file {
	const char *path;
	struct build_id id; /* as its mappings give it; users of this module may fill it in */
	u16 cpumode;	    /* PERF_RECORD_MISC_ */
	u64 start, end;	    /* of the kernel or a module */
	bool is_anonymous;

	/* For users of this module. */
	bool is_identified, is_hit, is_jitted;
	struct dso_mapping found_by; /* the mapping through whose process it was identified */
	bool is_out_of_reach;	     /* or will be: its path does not lead to it */
};

/* Set `replay`, and leave the rest zero. */
struct mapped_files {
	struct replay *replay;
	VEC(struct mapped_file *) all, in_kernel;
	struct map by_key, images;
	struct intern paths;
	struct map ids; /* by the number of a path: an index in the recording's table of build-ids */
	size_t known_ids;
};

/* `mapping` is NULL in the kernel. */
typedef void mapped_file_visitor(void *context, struct mapped_file *file, const struct process *process,
				 const struct mapping *mapping);

/* The file of an MMAP or MMAP2. NULL for any other record, for data, and for a guest's. */
struct mapped_file *mapped_files_add(struct mapped_files *files, const struct record *record);
/* NULL if its mapping was not added. */
struct mapped_file *mapped_files_find(const struct mapped_files *files, const struct image *image);
/* The entry for a path in the recording's table, as far as that has been read; or NULL. */
const struct perfdata_build_id *mapped_files_listed(struct mapped_files *files, const char *path);
/* Visits the file at a sample's address, and those of its callers. */
void mapped_files_visit(struct mapped_files *files, const struct record *sample, mapped_file_visitor *visit,
			void *context);
void mapped_files_free(struct mapped_files *files);

/* As sym/ takes it. It borrows from the record. */
struct dso_mapping mapped_files_describe(const struct record *record);
