/* Looking inside a sketch: the fields of its header, and hll_print. */
#include "prelude.h"

#include "lib/stringinfo.h"

#include "hll/datum.h"

#define REGISTERS_PER_LINE 32

#define SHAPE_ACCESSOR(name, field)                                                                \
	BK_FUNCTION(name)                                                                              \
	{                                                                                              \
		PG_RETURN_INT32(bk_hll_datum_shape(PG_GETARG_DATUM(0)).field);                             \
	}

SHAPE_ACCESSOR(bk_hll_schema_version, version)
SHAPE_ACCESSOR(bk_hll_log2m, log2m)
SHAPE_ACCESSOR(bk_hll_regwidth, regwidth)
SHAPE_ACCESSOR(bk_hll_sparseon, sparseon)

BK_FUNCTION(bk_hll_type)
{
	PG_RETURN_INT32(bk_hll_datum_header(PG_GETARG_DATUM(0)).type);
}

BK_FUNCTION(bk_hll_expthresh)
{
	BkHllShape shape = bk_hll_datum_shape(PG_GETARG_DATUM(0));

	return bk_hll_return_row(fcinfo, (Datum[]){Int64GetDatum(bk_hll_stated_threshold(&shape)),
											   Int64GetDatum(bk_hll_threshold(&shape))});
}

static char *
shape_text(const BkHllShape *shape)
{
	long long stated = bk_hll_stated_threshold(shape);
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfo(&text, "nregs=%u, nbits=%d, expthresh=%lld", bk_hll_register_count(shape),
					 shape->regwidth, stated);
	if (stated == -1)
		appendStringInfo(&text, "(%lld)", (long long) bk_hll_threshold(shape));
	appendStringInfo(&text, ", sparseon=%d", shape->sparseon);
	if (bk_hll_is_native(shape))
		appendStringInfo(&text, ", hash=%s, keys=%s", bk_hll_hash_name(shape),
						 bk_key_type_name(shape->key_type));
	return text.data;
}

static void
print_hashes(StringInfo text, const BkHll *sketch)
{
	const int64 *hashes = bk_hll_sorted_hashes(sketch);

	appendStringInfo(text, "EXPLICIT, %u elements, %s:", sketch->count, shape_text(&sketch->shape));
	for (uint32 i = 0; i < sketch->count; i++)
		appendStringInfo(text, "\n%u: %20lld ", i, (long long) hashes[i]);
}

static void
print_registers(StringInfo text, const BkHll *sketch)
{
	const uint8 *registers = bk_hll_borrow_registers(sketch);
	uint32 count = bk_hll_register_count(&sketch->shape);

	appendStringInfo(text,
					 "COMPRESSED, %u filled %s:", count - bk_hll_tally(registers, count).zeros,
					 shape_text(&sketch->shape));
	for (uint32 i = 0; i < count; i++)
	{
		if (i % REGISTERS_PER_LINE == 0)
			appendStringInfo(text, "\n%4u: ", i);
		appendStringInfo(text, "%2d ", registers[i]);
	}
	bk_hll_release(sketch, registers);
}

BK_FUNCTION(bk_hll_print)
{
	const BkHll *sketch = bk_hll_from_datum(PG_GETARG_DATUM(0));
	StringInfoData text;

	initStringInfo(&text);
	if (sketch->type == BK_HLL_UNDEFINED)
		appendStringInfo(&text, "UNDEFINED %s", shape_text(&sketch->shape));
	else if (sketch->type == BK_HLL_EMPTY)
		appendStringInfo(&text, "EMPTY, %s", shape_text(&sketch->shape));
	else if (sketch->type == BK_HLL_EXPLICIT)
		print_hashes(&text, sketch);
	else
		print_registers(&text, sketch);
	PG_RETURN_CSTRING(text.data);
}
