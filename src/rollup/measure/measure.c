/* Finding the kind of an aggregate, and what the kinds share. */
#include "prelude.h"

#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "rollup/measure/measure.h"
#include "scan/group/catalog.h"
#include "scan/group/support.h"
#include "server/sql.h"

static bool
is_extreme(const Aggref *call)
{
	const char *name = get_func_name(call->aggfnoid);

	return bk_is_built_in(call->aggfnoid) && (strcmp(name, "min") == 0 || strcmp(name, "max") == 0);
}

static const BkMeasureKind *
kind_of_distinct_count(BkMeasure *measure)
{
	Oid type = getBaseType(linitial_oid(measure->call->aggargtypes));

	measure->ids = BK_IDS_SET;
	measure->counts_repeats = false;
	measure->width = type == INT8OID || type == TIMESTAMPOID || type == TIMESTAMPTZOID
						 ? BK_WIDTH_64
						 : BK_WIDTH_32;
	return &bk_ids_kind;
}

static const BkMeasureKind *
kind_of_builder(BkMeasure *measure)
{
	const Aggref *call = measure->call;
	const BkBuilder *builder = measure->builder = bk_scan_builder(call);

	/* The hash of a row may change between releases, so it is never stored. */
	if (builder == NULL || builder->columns > BK_MEASURE_INPUTS ||
		bk_aggregate_state_type(call->aggfnoid) == INTERNALOID ||
		get_func_namespace(call->aggfnoid) != bk_extension_schema() ||
		type_is_rowtype(linitial_oid(call->aggargtypes)))
		return NULL;
	measure->ids = builder->ids;
	measure->counts_repeats = builder->counts_repeats;
	measure->width = builder->has_wide_ids ? BK_WIDTH_64 : BK_WIDTH_32;
	return builder->ids == BK_IDS_NONE || builder->ids == BK_IDS_MAPPED ? &bk_united_kind
																		: &bk_ids_kind;
}

static const BkMeasureKind *
kind_of(BkMeasure *measure)
{
	const Aggref *call = measure->call;

	if (call->aggdistinct != NIL)
		return call->aggfnoid == F_COUNT_ANY ? kind_of_distinct_count(measure) : NULL;
	switch (call->aggfnoid)
	{
		case F_COUNT_:
		case F_COUNT_ANY:
			return &bk_count_kind;
		case F_SUM_INT2:
		case F_SUM_INT4:
		case F_SUM_INT8:
		case F_AVG_INT2:
		case F_AVG_INT4:
		case F_AVG_INT8:
			return &bk_integer_sum_kind;
		case F_SUM_NUMERIC:
		case F_AVG_NUMERIC:
			return &bk_numeric_sum_kind;
		default:
			measure->counts_repeats = false;
			return is_extreme(call) ? &bk_extreme_kind : kind_of_builder(measure);
	}
}

BkMeasure *
bk_measure_of(Aggref *call, bool follows_deletes)
{
	BkMeasure *measure = palloc(sizeof(BkMeasure));

	*measure = (BkMeasure){.call = call,
						   .follows_deletes = follows_deletes,
						   .counts_repeats = true,
						   .filter = -1,
						   .memory = CurrentMemoryContext};
	if ((measure->kind = kind_of(measure)) == NULL)
		return NULL;
	measure->input_count =
		measure->builder != NULL ? measure->builder->columns : measure->kind != &bk_count_kind;
	return measure;
}

void
bk_add_measure_column(BkMeasure *measure, const char *name, Oid type)
{
	Assert(measure->column_count < BK_MEASURE_COLUMNS);
	measure->column_names[measure->column_count] = name;
	measure->column_types[measure->column_count++] = type;
}

Oid
bk_own_type(const char *name)
{
	return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name),
						   ObjectIdGetDatum(bk_extension_schema()));
}

static BkSupport *
create_support(const BkMeasure *measure)
{
	Aggref *call = copyObject(measure->call);

	call->aggtranstype = bk_aggregate_state_type(call->aggfnoid);
	return bk_support_create(call, makeNode(AggState));
}

BkSupport *
bk_measure_support(BkMeasure *measure)
{
	if (measure->support == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(measure->memory);

		measure->support = create_support(measure);
		MemoryContextSwitchTo(caller);
	}
	measure->support->caller->curaggcontext = CreateStandaloneExprContext();
	measure->support->caller->tmpcontext = CreateStandaloneExprContext();
	return measure->support;
}

NullableDatum
bk_measure_of_nothing(BkMeasure *measure)
{
	return bk_support_output(bk_measure_support(measure), (NullableDatum){.isnull = true});
}

int
bk_first_bad_id(const BkMeasure *measure, const BkVector *inputs, int count)
{
	const Datum *ids = inputs[measure->inputs[0]].values;
	BkVector last = inputs[measure->inputs[measure->input_count - 1]];
	uint64 all_bits = 0;

	if (measure->width == BK_WIDTH_64)
		return -1;
	for (int i = 0; i < count; i++)
		all_bits |= ids[i];
	for (int i = 0; all_bits > PG_INT32_MAX && i < count; i++)
		if (!bk_number_fits((int64) ids[i], BK_WIDTH_32) && !bk_vector_is_null(last, i) &&
			(measure->filter < 0 || inputs[measure->filter].values[i]))
			return i;
	return -1;
}
