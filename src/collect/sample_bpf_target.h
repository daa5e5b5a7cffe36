/* Tells the sampling programs whose samples, waits and hits count, where no event does that for them. */
#pragma once

#include "collect/sample_bpf_kernel.h"

/* Makes the chosen cgroups those that the host has now. */
MUST_CHECK struct error *sample_target_choose_cgroups(struct sample_kernel *kernel,
						      const struct sampler_host *host);
/* For waits and hits: starts to follow the target's tasks and their children. */
MUST_CHECK struct error *sample_target_follow(struct sample_kernel *kernel, const struct target *target);
/* After that: runs the iterator over every task. What it writes depends on the phase of the waits. */
MUST_CHECK struct error *sample_target_visit(const struct sample_kernel *kernel, struct strbuf *out);
