/* What bpf/kernel.h and collect/kernel_types share. */
#pragma once

/* No helper has this number. A call of it marks the place for one of bpf_rdonly_cast. */
#define CAST_PLACEHOLDER 0x7a11ca57
