/* For `tally progs`: what each loaded BPF program is attached to and who holds it, in words. */
#pragma once

#include "base/map.h"
#include "model/counts.h"

struct prog_facts {
	char *tag;
	strvec hooks;	   /* such as "uprobe:/usr/bin/redis-server:processCommand" */
	strvec holders;	   /* "COMM(PID)", or a pin's path */
	strvec containers; /* of those processes */
};

/* All zero is an empty one. */
struct prog_survey {
	struct map facts; /* by program id */
	u64 made_at;
};

/* Surveys the machine if `counts` has a new program, or if the last survey is old. */
void prog_survey_update(struct prog_survey *survey, const struct counts *counts);
/* Empty for a program that went before it could be looked at. */
const struct prog_facts *prog_survey_facts(const struct prog_survey *survey, u32 prog_id);
void prog_survey_free(struct prog_survey *survey);
