#include "base/fault.h"

#include <setjmp.h>
#include <signal.h>

static __thread sigjmp_buf *way_out;

/* Any other fault happens again on return, and ends the program as usual. */
static void on_fault(int number)
{
	if (way_out)
		siglongjmp(*way_out, 1);
	signal(number, SIG_DFL);
}

void fault_install_handlers(void)
{
	const struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_NODEFER };

	sigaction(SIGFPE, &action, NULL);
	sigaction(SIGSEGV, &action, NULL);
}

bool fault_survive(void (*function)(void *context), void *context)
{
	sigjmp_buf here;

	if (sigsetjmp(here, 0)) {
		way_out = NULL;
		return false;
	}
	way_out = &here;
	function(context);
	way_out = NULL;
	return true;
}
