/* Text and binary forms of bloom and counting_bloom, and their casts. */
#include "prelude.h"

#include "bloom/cells.h"
#include "bloom/filter.h"
#include "bloom/formats.h"
#include "common/io.h"

static Datum
load_filter(const BkInput *input, int kind)
{
	const uint8 *bytes = (const uint8 *) input->data;
	const char *fault = bk_bloom_fault(input->data, input->size, kind);

	if (fault == NULL)
		return bk_input_value(input);

	const BkBloomFormat *format = bk_bloom_recognize_format(bytes, input->size);

	ereturn(input->escontext, (Datum) 0, errcode(input->sqlstate),
			errmsg("invalid %s value", bk_bloom_type_name(kind)), errdetail("%s", fault),
			format != NULL ? bk_bloom_format_hint(format) : 0);
}

static const BkValueType plain = {.name = "bloom", .variant = BK_BLOOM_PLAIN, .load = load_filter};
static const BkValueType counting = {
	.name = "counting_bloom", .variant = BK_BLOOM_COUNTING, .load = load_filter};

BK_INPUT_FUNCTIONS(plain, bk_bloom_in, bk_bloom_recv, bk_bloom_from_bytea);
BK_INPUT_FUNCTIONS(counting, bk_counting_bloom_in, bk_counting_bloom_recv,
				   bk_counting_bloom_from_bytea);
BK_OUTPUT_FUNCTIONS(bk_bloom_out, bk_bloom_send);

BK_FUNCTION(bk_bloom_from_counting)
{
	BkBloomShape shape;
	const uint8 *counters = bk_bloom_read(PG_GETARG_DATUM(0), &shape);

	shape.kind = BK_BLOOM_PLAIN;

	bytea *result = bk_bloom_alloc(&shape);

	bk_bloom_counters_to_bits(bk_bloom_cells(result), counters, shape.blocks);
	PG_RETURN_BYTEA_P(result);
}
