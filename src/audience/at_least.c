/* rb_atleast_agg. */
#include "prelude.h"

#include "utils/builtins.h"

#include "audience/accumulator_list.h"
#include "audience/counters.h"
#include "common/large_result.h"
#include "roaring/format/format.h"
#include "roaring/sql/datum.h"

static int64
threshold_of(const BkAccumulatorList *list)
{
	return strtoll(list->label, NULL, 10);
}

static void
start_counters(BkAccumulatorList *list)
{
	if (threshold_of(list) < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("k must be at least 1, not %s", list->label));
	list->count = bk_counters_create(threshold_of(list), &list->accumulators);
}

static void
merge_bit(BkAccumulatorList *list, int bit, const BkSet *set)
{
	bk_counters_add(list->accumulators, bit, set);
}

static const BkAccumulatorListKind counters_kind = {"k", start_counters, merge_bit};

BK_ROARING_FUNCTION(bk_rb_atleast_trans, bk_rb64_atleast_trans)
{
	char label[MAXINT8LEN + 1];

	if (PG_ARGISNULL(1))
		return bk_skip_row(fcinfo);
	bk_require_label(fcinfo, 2, &counters_kind);

	int length = pg_lltoa(PG_GETARG_INT64(2), label);
	BkAccumulatorList *list = bk_accumulator_list_resume(fcinfo, &counters_kind, label, length);

	merge_bit(list, 0, BK_GETARG_SET(1));
	return bk_state_datum(list);
}

BK_FUNCTION(bk_rb_atleast_combine)
{
	return bk_accumulator_list_combine(fcinfo, &counters_kind);
}

BK_ROARING_FUNCTION(bk_rb_atleast_final, bk_rb64_atleast_final)
{
	BkAccumulatorList *list = bk_accumulator_list_final(fcinfo, &counters_kind);

	if (list == NULL)
		PG_RETURN_NULL();

	BkSet members = bk_counters_at_least(list->accumulators, list->count, threshold_of(list));

	return bk_final_result(fcinfo,
						   PointerGetDatum(bk_set_flatten(&members, width, BK_FORMS_SMALLEST)));
}
