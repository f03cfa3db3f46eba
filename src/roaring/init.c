/* The setting that pg_roaringbitmap users know. */
#include "prelude.h"

#include "utils/guc.h"

#include "roaring/init.h"
#include "roaring/sql/datum.h"

int bk_roaring_output_format = BK_OUTPUT_BYTEA;

void
bk_roaring_init(void)
{
	static const struct config_enum_entry formats[] = {
		{"array", BK_OUTPUT_ARRAY, false}, {"bytea", BK_OUTPUT_BYTEA, false}, {NULL, 0, false}};

	DefineCustomEnumVariable("roaringbitmap.output_format",
							 "Whether Roaring bitmaps print as hex or as a list of members.", NULL,
							 &bk_roaring_output_format, BK_OUTPUT_BYTEA, formats, PGC_USERSET, 0,
							 NULL, NULL, NULL);
}
