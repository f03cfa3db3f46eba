/* rb_venn. */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "port/pg_bitutils.h"
#include "utils/array.h"

#include "audience/regions.h"
#include "roaring/format/format.h"
#include "roaring/sql/datum.h"

/* Whether there is a source from `input` on. */
static bool
has_source_from(const BkSources *sources, int input)
{
	uint64 found = sources->words[input / 64] >> input % 64;

	for (Size i = input / 64 + 1; i < lengthof(sources->words); i++)
		found |= sources->words[i];
	return found != 0;
}

/* The order of their lists of sources, as SQL compares arrays. */
static int
compare_regions(const ListCell *left, const ListCell *right)
{
	const BkSources *a = &((BkRegion *) lfirst(left))->sources;
	const BkSources *b = &((BkRegion *) lfirst(right))->sources;

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < (int) lengthof(a->words); i++)
		if (a->words[i] != b->words[i])
		{
			int input = 64 * i + pg_rightmost_one_pos64(a->words[i] ^ b->words[i]);

			/* The list that has this input comes first, unless the other has already ended. */
			if (bk_sources_has(a, input))
				return has_source_from(b, input) ? -1 : 1;
			return has_source_from(a, input) ? 1 : -1;
		}
	return 0;
}

static List *
regions_of(ArrayType *bitmaps, BkWidth width)
{
	int count = ArrayGetNItems(ARR_NDIM(bitmaps), ARR_DIMS(bitmaps));

	if (count > BK_MAX_VENN_INPUTS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("Venn diagram has too many bitmaps"),
				errdetail("It has %d, and the limit is %d.", count, BK_MAX_VENN_INPUTS));

	BkSet *inputs = palloc0(count * sizeof(BkSet));
	ArrayIterator iterator = array_create_iterator(bitmaps, 0, NULL);
	Datum bitmap;
	bool is_null;

	for (int i = 0; array_iterate(iterator, &bitmap, &is_null); i++)
		if (!is_null)
			inputs[i] = *bk_roaring_set(bitmap, width);

	List *regions = bk_venn_regions(inputs, count);

	list_sort(regions, compare_regions);
	return regions;
}

static Datum
source_positions(const BkSources *sources)
{
	Datum positions[BK_MAX_VENN_INPUTS];
	int count = 0;

	for (int i = 0; i < (int) lengthof(sources->words); i++)
		for (uint64 word = sources->words[i]; word != 0; word &= word - 1)
			positions[count++] = Int32GetDatum(64 * i + pg_rightmost_one_pos64(word) + 1);
	return PointerGetDatum(
		construct_array(positions, count, INT4OID, sizeof(int32), true, TYPALIGN_INT));
}

BK_ROARING_FUNCTION(bk_rb_venn, bk_rb64_venn)
{
	FuncCallContext *call;

	if (SRF_IS_FIRSTCALL())
	{
		call = SRF_FIRSTCALL_INIT();

		MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);

		get_call_result_type(fcinfo, NULL, &call->tuple_desc);
		BlessTupleDesc(call->tuple_desc);
		call->user_fctx = regions_of(PG_GETARG_ARRAYTYPE_P(0), width);
		call->max_calls = list_length(call->user_fctx);
		MemoryContextSwitchTo(caller);
	}
	call = SRF_PERCALL_SETUP();
	if (call->call_cntr == call->max_calls)
		SRF_RETURN_DONE(call);

	BkRegion *region = list_nth(call->user_fctx, (int) call->call_cntr);
	BkSet members = bk_accumulator_view(&region->members);
	Datum values[] = {source_positions(&region->sources),
					  PointerGetDatum(bk_set_flatten(&members, width, BK_FORMS_SMALLEST))};
	bool nulls[] = {false, false};

	SRF_RETURN_NEXT(call, HeapTupleGetDatum(heap_form_tuple(call->tuple_desc, values, nulls)));
}
