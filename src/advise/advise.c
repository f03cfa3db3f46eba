/* bitkit_advise: its arguments and rows. */
#include "prelude.h"

#include <math.h>

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/float.h"

#include "advise/choice.h"
#include "common/value.h"

#define MAX_KEYS 1e15
#define MAX_UNIVERSE 0x1p64

static BkQuestion
parse_question(const char *written)
{
	static const struct
	{
		const char *name;
		BkQuestion question;
	} names[] = {{"membership", BK_ASK_MEMBERSHIP},
				 {"count", BK_ASK_COUNT},
				 {"set_operations", BK_ASK_SET_OPERATIONS},
				 {"set operations", BK_ASK_SET_OPERATIONS},
				 {"values", BK_ASK_VALUES}};

	for (Size i = 0; i < lengthof(names); i++)
		if (bk_is_word(written, names[i].name))
			return names[i].question;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown question \"%s\"", written),
			errhint("Ask about 'membership', 'count', 'set_operations' or 'values'."));
}

/* Conditions are written so that NaN fails them. */
static void
require(bool condition, const char *rule, double value, const char *hint)
{
	if (!condition)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s, not %s", rule, float8out_internal(value)), errhint("%s", hint));
}

static BkNeed
need_args(FunctionCallInfo fcinfo)
{
	BkNeed need = {.question = parse_question(text_to_cstring(PG_GETARG_TEXT_PP(0))),
				   .n = PG_GETARG_FLOAT8(1),
				   .universe = PG_ARGISNULL(2) ? 0 : PG_GETARG_FLOAT8(2),
				   .error = PG_ARGISNULL(3) ? 0 : PG_GETARG_FLOAT8(3)};

	require(need.n >= 1 && need.n <= MAX_KEYS, "n must be from 1 to 1e15", need.n,
			"Give the number of distinct keys in one set.");
	require(PG_ARGISNULL(2) || (need.universe >= need.n && need.universe <= MAX_UNIVERSE),
			"universe must be from n to 2^64", need.universe,
			"Give the highest possible id plus one, or NULL if the keys are not integers. The "
			"error rate is the fourth argument.");
	require(need.error >= 0 && need.error < 1, "error must be at least 0 and below 1", need.error,
			"Give the rate as a fraction: 1% is 0.01, and 0 asks for an exact answer.");
	need.n = ceil(need.n);
	need.universe = ceil(need.universe);
	return need;
}

BK_FUNCTION(bk_advise_rows)
{
	if (SRF_IS_FIRSTCALL())
	{
		FuncCallContext *calls = SRF_FIRSTCALL_INIT();
		MemoryContext caller = MemoryContextSwitchTo(calls->multi_call_memory_ctx);

		/* A NULL question or n gives no rows, as it would from a strict function. */
		if (!PG_ARGISNULL(0) && !PG_ARGISNULL(1))
		{
			BkNeed need = need_args(fcinfo);

			calls->user_fctx = palloc(BK_MAX_STRUCTURES * sizeof(BkAdvice));
			calls->max_calls = bk_advise(&need, calls->user_fctx);
			get_call_result_type(fcinfo, NULL, &calls->tuple_desc);
			BlessTupleDesc(calls->tuple_desc);
		}
		MemoryContextSwitchTo(caller);
	}

	FuncCallContext *calls = SRF_PERCALL_SETUP();

	if (calls->call_cntr == calls->max_calls)
		SRF_RETURN_DONE(calls);

	const BkAdvice *advice = (BkAdvice *) calls->user_fctx + calls->call_cntr;
	Datum values[] = {CStringGetTextDatum(advice->structure), Int64GetDatum(llround(advice->bytes)),
					  BoolGetDatum(advice->error == 0),       Float8GetDatum(advice->error),
					  BoolGetDatum(advice->recommended),      CStringGetTextDatum(advice->reason)};
	bool nulls[lengthof(values)] = {[1] = advice->bytes == 0};

	SRF_RETURN_NEXT(calls, HeapTupleGetDatum(heap_form_tuple(calls->tuple_desc, values, nulls)));
}
