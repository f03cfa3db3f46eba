/* An array of bitmaps as a function's result. */
#include "prelude.h"

#include "utils/array.h"
#include "utils/lsyscache.h"

#include "audience/bitmap_array.h"
#include "common/value.h"
#include "roaring/format/format.h"

Datum
bk_bitmap_array(FunctionCallInfo fcinfo, BkAccumulator *accumulators, int count, BkWidth width)
{
	Oid type = get_element_type(get_func_rettype(fcinfo->flinfo->fn_oid));
	Datum *bitmaps = palloc(count * sizeof(Datum));
	const char *array_name = psprintf("%s[]", bk_width_type_name(width));
	double bytes = 0;
	int16 length;
	bool by_value;
	char alignment;

	for (int i = 0; i < count; i++)
	{
		BkSet members = bk_accumulator_view(&accumulators[i]);
		bytea *bitmap = bk_set_flatten(&members, width, BK_FORMS_SMALLEST);

		CHECK_FOR_INTERRUPTS();
		bitmaps[i] = PointerGetDatum(bitmap);
		bytes += VARSIZE(bitmap);
		bk_check_size(array_name, bytes, NULL, NULL);
	}
	get_typlenbyvalalign(type, &length, &by_value, &alignment);
	PG_RETURN_ARRAYTYPE_P(construct_array(bitmaps, count, type, length, by_value, alignment));
}
