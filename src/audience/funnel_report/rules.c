/* The rules of a report as an array, which anyone may pass to the aggregate. */
#include "prelude.h"

#include "catalog/pg_type.h"

#include "audience/funnel_report/rules.h"

enum
{
	ORDERING,
	WITHIN,
	UNTIL,
	HAS_LABELS,
	LISTS_KEYS,
	KINDS /* one for each step */
};

ArrayType *
bk_rules_to_array(const BkFunnelRules *rules)
{
	Datum items[KINDS + BK_MAX_FUNNEL_STEPS] = {[ORDERING] = rules->ordering,
												[WITHIN] = rules->within,
												[UNTIL] = rules->until,
												[HAS_LABELS] = rules->has_labels,
												[LISTS_KEYS] = rules->lists_keys};

	for (int step = 0; step < rules->step_count; step++)
		for (int kind = 0; kind < BK_KIND_COUNT; kind++)
			if (rules->steps_of_kind[kind] >> step & 1)
				items[KINDS + step] = Int64GetDatum(kind);
	return construct_array(items, KINDS + rules->step_count, INT8OID, sizeof(int64), true,
						   TYPALIGN_DOUBLE);
}

static void
require(bool holds)
{
	if (!holds)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid rules of a funnel report"), errhint("Call bitkit_funnel."));
}

BkFunnelRules
bk_rules_of_array(ArrayType *array)
{
	require(array != NULL && ARR_NDIM(array) == 1 && !ARR_HASNULL(array));

	const uint64 *items = (const uint64 *) ARR_DATA_PTR(array);
	int step_count = ARR_DIMS(array)[0] - KINDS;

	require(step_count >= 1 && step_count <= BK_MAX_FUNNEL_STEPS &&
			items[ORDERING] <= BK_ANY_ORDER);

	BkFunnelRules rules = {.ordering = (BkOrdering) items[ORDERING],
						   .within = items[WITHIN],
						   .until = items[UNTIL],
						   .has_labels = items[HAS_LABELS] != 0,
						   .lists_keys = items[LISTS_KEYS] != 0,
						   .step_count = step_count};

	for (int step = 0; step < step_count; step++)
	{
		uint64 kind = items[KINDS + step];

		require(kind >= BK_KIND_OF_STEP(0) && kind < BK_KIND_COUNT);
		rules.steps_of_kind[kind] |= (uint32) 1 << step;
	}
	return rules;
}
