#include "event/pfm.h"

#include <perfmon/pfmlib.h>

#include "base/library.h"
#include "base/text.h"

/* libpfm4's pfm_perf_encode_arg_t. Its header has a copy of perf_event.h, which clashes with the kernel's. */
struct encode_request {
	struct perf_event_attr *attr;
	char **full_name;
	size_t size;
	int index, cpu, flags, unused;
};

static struct error *open_library(void **library)
{
	TRY(library_open("libpfm.so.4", "libpfm4", library));
	int result = LIBRARY_FUNCTION(*library, pfm_initialize)();

	return result == PFM_SUCCESS
		       ? NULL
		       : error_new(ENOTSUP, "libpfm4: %s", LIBRARY_FUNCTION(*library, pfm_strerror)(result));
}

struct error *pfm_encode(const char *name, struct perf_event_attr *attr)
{
	struct perf_event_attr encoded = { .size = sizeof(encoded) };
	struct encode_request request = { .attr = &encoded, .size = sizeof(request) };
	void *library;

	TRY(open_library(&library));
	int result = LIBRARY_FUNCTION(library, pfm_get_os_event_encoding)(
		name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT, &request);

	if (result != PFM_SUCCESS)
		return error_remedy(error_new(EINVAL, "libpfm4 cannot encode '%s': %s", name,
					      LIBRARY_FUNCTION(library, pfm_strerror)(result)),
				    "`tally list pfm` shows its events.");
	attr->type = encoded.type;
	attr->config = encoded.config;
	attr->config1 = encoded.config1;
	attr->config2 = encoded.config2;
	attr->exclude_user = encoded.exclude_user;
	attr->exclude_kernel = encoded.exclude_kernel;
	attr->exclude_hv = encoded.exclude_user || encoded.exclude_kernel;
	return NULL;
}

static void list_event(void *library, int index, pfm_visitor *visit, void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (LIBRARY_FUNCTION(library, pfm_get_event_info)(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (LIBRARY_FUNCTION(library, pfm_get_event_attr_info)(index, i, PFM_OS_NONE, &mask) !=
			    PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		AUTO_FREE char *name = text_lower(mem_format("%s.%s", event.name, mask.name));

		visit(context, name, mask.desc);
		has_masks = true;
	}
	AUTO_FREE char *name = text_lower(mem_string(event.name));

	if (!has_masks)
		visit(context, name, event.desc);
}

struct error *pfm_list(pfm_visitor *visit, void *context)
{
	void *library;

	TRY(open_library(&library));
	/* The library may be newer than its header, and know more PMUs. */
	for (int number = 0; number < 4 * PFM_PMU_MAX; number++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (LIBRARY_FUNCTION(library, pfm_get_pmu_info)(number, &pmu) != PFM_SUCCESS ||
		    !pmu.is_present || pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = pmu.first_event; index >= 0;
		     index = LIBRARY_FUNCTION(library, pfm_get_event_next)(index))
			list_event(library, index, visit, context);
	}
	return NULL;
}
