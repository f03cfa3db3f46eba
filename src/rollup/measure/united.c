/*
 * How parts keep any other builder: as the aggregate's own state, which its combine function
 * unites. A bulky state is not made for a few rows. Those stay in an array until there are enough.
 */
#include "prelude.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "bsi/sql/datum.h"
#include "rollup/measure/measure.h"
#include "scan/group/catalog.h"
#include "scan/group/support.h"

#define MOST_LOOSE_ROWS 16384

enum
{
	STATE,
	LOOSE
};

static Oid
key_type(const BkMeasure *measure)
{
	return getBaseType(linitial_oid(measure->call->aggargtypes));
}

static void
describe(BkMeasure *measure)
{
	bk_add_measure_column(measure, "value", bk_aggregate_state_type(measure->call->aggfnoid));
	if (measure->builder->is_bulky)
		bk_add_measure_column(measure, "loose", get_array_type(key_type(measure)));
}

static void
set_parameters(const BkMeasure *measure, FunctionCallInfo transition)
{
	for (int a = measure->input_count; a < list_length(measure->call->args); a++)
	{
		Expr *value = expression_planner(list_nth_node(TargetEntry, measure->call->args, a)->expr);

		transition->args[1 + a].value =
			ExecEvalExpr(ExecInitExpr(value, NULL), CreateStandaloneExprContext(),
						 &transition->args[1 + a].isnull);
	}
}

static BkSupport *
start(BkMeasure *measure)
{
	BkSupport *support = bk_measure_support(measure);

	set_parameters(measure, support->transition);
	return support;
}

/* The transition function sees each NULL, and the rows until it has made a state. */
static NullableDatum
state_of_rows(const BkMeasure *measure, BkSupport *support, const BkMeasureRows *rows)
{
	NullableDatum state = {.isnull = true};
	bool takes_batches = false;

	for (uint32 row = 0, end; row < rows->count; row = end)
	{
		BkRows run = {0};
		bool has_null = false;

		for (end = row; end < Min(rows->count, row + BK_BATCH_ROWS) && !has_null; end += !has_null)
			for (int c = 0; c < measure->input_count; c++)
				has_null |= rows->inputs[c].nulls[end];
		for (int c = 0; c < measure->input_count; c++)
		{
			run.columns[c] = rows->inputs[c].values + row;
			support->transition->args[1 + c] =
				(NullableDatum){rows->inputs[c].values[row], rows->inputs[c].nulls[row]};
		}
		run.count = (int) (end - row);
		if (takes_batches && run.count > 0)
			measure->builder->add_rows(state.value, &run);
		else
		{
			bk_support_advance(support, &state);
			takes_batches |= run.count > 0 && !state.isnull;
			end = row + 1;
		}
		CHECK_FOR_INTERRUPTS();
	}
	return state;
}

static void
write_state(const BkMeasure *measure, NullableDatum state, BkPart into)
{
	if (!state.isnull)
		bk_set_column(measure, into, STATE,
					  (NullableDatum){datumCopy(state.value, false, -1), false});
}

static void
write_loose(const BkMeasure *measure, const BkMeasureRows *rows, BkPart into)
{
	int16 length;
	bool by_value;
	char alignment;

	if (rows->count == 0)
		return;
	get_typlenbyvalalign(key_type(measure), &length, &by_value, &alignment);
	bk_set_column(measure, into, LOOSE,
				  (NullableDatum){PointerGetDatum(construct_md_array(
									  rows->inputs[0].values, rows->inputs[0].nulls, 1,
									  &(int){(int) rows->count}, &(int){1}, key_type(measure),
									  length, by_value, alignment)),
								  false});
}

static void
summarize(BkMeasure *measure, const BkMeasureRows *rows, BkPart into)
{
	if (!measure->builder->is_bulky || rows->count > MOST_LOOSE_ROWS)
	{
		write_state(measure, state_of_rows(measure, start(measure), rows), into);
		return;
	}
	if (measure->builder->check_rows != NULL)
		measure->builder->check_rows(&(BkRows){{rows->inputs[0].values}, (int) rows->count});
	write_loose(measure, rows, into);
}

static BkMeasureRows
loose_rows_of(const BkMeasure *measure, const BkPart *parts, int count)
{
	BkMeasureRows rows = {{{palloc(0), palloc(0)}}, .count = 0};

	for (int i = 0; i < count && measure->builder->is_bulky; i++)
	{
		if (bk_column(measure, parts[i], LOOSE).isnull)
			continue;

		ArrayType *array = DatumGetArrayTypeP(bk_column(measure, parts[i], LOOSE).value);
		Size total = rows.count + (Size) ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
		ArrayIterator iterator = array_create_iterator(array, 0, NULL);
		BkVector *keys = &rows.inputs[0];

		keys->values = repalloc_huge(keys->values, (total + 1) * sizeof(Datum));
		keys->nulls = repalloc_huge(keys->nulls, total + 1);
		while (array_iterate(iterator, &keys->values[rows.count], &keys->nulls[rows.count]))
			rows.count++;
	}
	return rows;
}

static NullableDatum
united_state(BkMeasure *measure, BkSupport *support, const BkPart *parts, int count,
			 const BkMeasureRows *loose)
{
	NullableDatum state = state_of_rows(measure, support, loose);

	for (int i = 0; i < count; i++)
		if (!bk_column(measure, parts[i], STATE).isnull)
			bk_support_combine(support, &state, bk_column(measure, parts[i], STATE).value);
	return state;
}

static void
merge(BkMeasure *measure, const BkPart *parts, int count, bool is_last, BkPart into)
{
	BkMeasureRows loose = loose_rows_of(measure, parts, count);
	bool stays_loose = !is_last && loose.count <= MOST_LOOSE_ROWS;

	if (stays_loose)
	{
		write_loose(measure, &loose, into);
		loose.count = 0;
	}
	write_state(measure, united_state(measure, start(measure), parts, count, &loose), into);
}

static NullableDatum
read_value(BkMeasure *measure, const BkPart *parts, int count)
{
	BkMeasureRows loose = loose_rows_of(measure, parts, count);
	BkSupport *support = start(measure);
	NullableDatum state = united_state(measure, support, parts, count, &loose);

	return bk_support_output(support, state);
}

static bool
forget(BkMeasure *measure, BkPart part, const BkSet *ids)
{
	if (bk_column(measure, part, STATE).isnull)
		return false;

	BkBsi stored = bk_bsi_read(bk_column(measure, part, STATE).value);
	BkBsi rest = bk_bsi_restrict(BK_ANDNOT, &stored, ids);

	Assert(measure->ids == BK_IDS_MAPPED);
	bk_set_column(measure, part, STATE, (NullableDatum){bk_bsi_partial_result(&rest), false});
	return rest.count < stored.count;
}

const BkMeasureKind bk_united_kind = {false, describe, summarize, merge, read_value, forget};
