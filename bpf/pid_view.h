/* Shared with user space, whose skeletons have variables of this type. */
#pragma once

/* A PID namespace, as the kernel's `struct pid` refers to it. All zero is the initial one. */
struct pid_view {
	__u64 level;
	__u64 namespace_address;
};
