/* Loading the Roaring types. */
#include "prelude.h"

#include "utils/guc.h"
#include "utils/plancache.h"

#include "roaring/init.h"
#include "roaring/sql/datum.h"
#include "roaring/sql/registration.h"

int bk_roaring_output_format = BK_OUTPUT_BYTEA;
BkFormatNamer bk_name_other_format;

/*
 * The output functions must stay IMMUTABLE, like bytea's, for the indexes and generated columns
 * that cast a bitmap to text. So a cached plan may hold text in the earlier format.
 */
static void
assign_output_format(int format, pg_attribute_unused() void *extra)
{
	if (format != bk_roaring_output_format)
		ResetPlanCache();
}

void
bk_roaring_init(BkFormatNamer name_other_format)
{
	static const struct config_enum_entry formats[] = {
		{"array", BK_OUTPUT_ARRAY, false}, {"bytea", BK_OUTPUT_BYTEA, false}, {NULL, 0, false}};

	DefineCustomEnumVariable("roaringbitmap.output_format",
							 "Whether Roaring bitmaps print as hex or as a list of members.", NULL,
							 &bk_roaring_output_format, BK_OUTPUT_BYTEA, formats, PGC_USERSET, 0,
							 NULL, assign_output_format, NULL);
	bk_name_other_format = name_other_format;
	bk_roaring_register_builders();
	bk_roaring_register_probes();
}
