/* Reading an index back: one value, the ids, their number, and all the rows. */
#include "prelude.h"

#include "funcapi.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"

#include "bsi/core/format.h"
#include "bsi/core/lookup.h"
#include "bsi/core/rows.h"
#include "bsi/sql/datum.h"
#include "roaring/sql/datum.h"

BK_ROARING_FUNCTION(bk_bsi_get, bk_bsi64_get)
{
	uint64 member = bk_bsi_checked_member(PG_GETARG_INT64(1), width);
	BkReader reader;
	int64 value;

	bk_reader_open(&reader, PG_GETARG_DATUM(0));
	if (!bk_bsi_stored_value(&reader, member, &value))
		PG_RETURN_NULL();
	PG_RETURN_INT64(value);
}

BK_FUNCTION(bk_bsi_cardinality)
{
	PG_RETURN_INT64(bk_bsi_read_header(PG_GETARG_DATUM(0)).count);
}

BK_ROARING_FUNCTION(bk_bsi_to_ids, bk_bsi64_to_ids)
{
	BkBsi bsi = BK_GETARG_BSI(0);

	BK_RETURN_SET(bk_bsi_ids(&bsi));
}

typedef struct Listing
{
	BkBsi bsi;
	uint32 next_block;
	BkBsiRow *rows; /* of the block before that */
	uint32 at, count;
} Listing;

static void
begin_listing(FunctionCallInfo fcinfo)
{
	FuncCallContext *call = SRF_FIRSTCALL_INIT();
	MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
	Listing *listing = palloc0(sizeof(Listing));
	TupleDesc row_type;

	if (get_call_result_type(fcinfo, NULL, &row_type) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	listing->bsi = BK_GETARG_BSI(0);
	listing->rows = palloc(Min(listing->bsi.count, BK_CHUNK_SPAN) * sizeof(BkBsiRow));
	call->tuple_desc = BlessTupleDesc(row_type);
	call->user_fctx = listing;
	MemoryContextSwitchTo(caller);
}

BK_FUNCTION(bk_bsi_iterate)
{
	if (SRF_IS_FIRSTCALL())
		begin_listing(fcinfo);

	FuncCallContext *call = SRF_PERCALL_SETUP();
	Listing *listing = call->user_fctx;

	if (listing->at == listing->count)
	{
		if (listing->next_block == listing->bsi.blocks)
			SRF_RETURN_DONE(call);
		listing->count = bk_bsi_block_rows(&listing->bsi, listing->next_block++, listing->rows);
		listing->at = 0;
	}

	BkBsiRow row = listing->rows[listing->at++];
	Datum columns[] = {Int64GetDatum(bk_member_to_number(row.member, listing->bsi.width)),
					   Int64GetDatum(row.value)};
	bool nulls[lengthof(columns)] = {false};

	SRF_RETURN_NEXT(call, HeapTupleGetDatum(heap_form_tuple(call->tuple_desc, columns, nulls)));
}

/* Tells the planner how many rows bsi_iterate will return, when its argument is known. */
BK_FUNCTION(bk_bsi_iterate_support)
{
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestRows) || request->root == NULL || !is_funcclause(request->node))
		PG_RETURN_POINTER(NULL);

	Const *value = (Const *) estimate_expression_value(
		request->root, linitial(((FuncExpr *) request->node)->args));

	if (!IsA(value, Const))
		PG_RETURN_POINTER(NULL);
	request->rows = value->constisnull
						? 0
						: (double) BK_IN_SCRATCH(bk_bsi_read_header(value->constvalue).count);
	PG_RETURN_POINTER(request);
}
