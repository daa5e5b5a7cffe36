#include "collect/exit_reasons.h"

struct reason {
	long number;
	const char *name;
};

#ifdef __x86_64__
#include <asm/kvm.h>
#include <asm/svm.h>
#include <asm/vmx.h>

/* The header's list uses one vector that only the kernel's private headers define. */
#ifndef NMI_VECTOR
#define NMI_VECTOR 2
#endif

static const struct reason vmx_reasons[] = { VMX_EXIT_REASONS, { 0, NULL } };
static const struct reason svm_reasons[] = { SVM_EXIT_REASONS, { 0, NULL } };
static const struct reason *const lists[] = { [EXIT_LIST_VMX] = vmx_reasons, [EXIT_LIST_SVM] = svm_reasons };
#else
static const struct reason exceptions[] = { { 0, "IRQ" }, { 1, "SERROR" }, { 3, "ILLEGAL" }, { 0, NULL } };
/* The architecture's exception classes. */
static const struct reason traps[] = {
	{ 0x00, "UNKNOWN" },	 { 0x01, "WFx" },	  { 0x07, "FP_ASIMD" },
	{ 0x09, "PAC" },	 { 0x16, "HVC64" },	  { 0x17, "SMC64" },
	{ 0x18, "SYS64" },	 { 0x19, "SVE" },	  { 0x20, "IABT_LOW" },
	{ 0x24, "DABT_LOW" },	 { 0x30, "BREAKPT_LOW" }, { 0x32, "SOFTSTP_LOW" },
	{ 0x34, "WATCHPT_LOW" }, { 0x3c, "BRK64" },	  { 0, NULL }
};
static const struct reason *const lists[] = {
	[EXIT_LIST_ARM_EXCEPTION] = exceptions, [EXIT_LIST_ARM_TRAP] = traps
};
#endif

static const char *find_reason(const struct exit_key *key)
{
	/* VMX keeps flags above the reason. */
	long number = key->detail == EXIT_LIST_VMX ? (u16)key->what : (s32)key->what;

	for (const struct reason *reason = key->detail < ARRAY_SIZE(lists) ? lists[key->detail] : NULL;
	     reason && reason->name; reason++)
		if (reason->number == number)
			return reason->name;
	return NULL;
}

void exit_reason_name(const struct exit_key *key, struct strbuf *out)
{
	const char *name = key->kind == EXIT_VMEXIT ? find_reason(key) : NULL;

	if (name)
		strbuf_add(out, name);
	else if (key->kind == EXIT_VMEXIT)
		strbuf_format(out, "reason %#llx", key->what);
	else if (key->kind == EXIT_MMIO)
		strbuf_format(out, "%#llx:%s", key->what, key->detail ? "W" : "R");
	else
		strbuf_format(out, "%#llx:%s", key->what, key->detail ? "POUT" : "PIN");
}
