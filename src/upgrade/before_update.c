/*
 * The functions that only earlier versions have. Their scripts need the symbols, and their triggers
 * go on firing until the update has run.
 */
#include "prelude.h"

#include "commands/trigger.h"
#include "nodes/nodeFuncs.h"

#include "server/version.h"
#include "upgrade/old_rollup.h"

/* The update fills a rollup again, but it cannot make up for what one with history has missed. */
static bool
keeps_history(Oid view)
{
	BkOldRollup old;

	return bk_read_old_rollup(view, &old) && old.keeps_history;
}

static Datum
check_old_rollup(FunctionCallInfo fcinfo)
{
	if (fcinfo->flinfo->fn_extra == NULL && keeps_history(PG_GETARG_OID(0)))
		bk_require_update();
	fcinfo->flinfo->fn_extra = fcinfo->flinfo;
	PG_RETURN_BOOL(false);
}

/* Only a row that SQL inserts into the parts, and a DELETE from the view, come before the event. */
static Datum
fire_old_trigger(FunctionCallInfo fcinfo)
{
	if (!CALLED_AS_TRIGGER(fcinfo) ||
		TRIGGER_FIRED_INSTEAD(((TriggerData *) fcinfo->context)->tg_event))
		bk_require_update();
	return PointerGetDatum(NULL);
}

static Datum
do_nothing(pg_attribute_unused() FunctionCallInfo fcinfo)
{
	return PointerGetDatum(NULL);
}

static Datum
ask_for_update(FunctionCallInfo fcinfo)
{
	bk_require_update();
	PG_RETURN_NULL();
}

#define OLD_FUNCTION(name, body)                                                                   \
	BK_FUNCTION(name)                                                                              \
	{                                                                                              \
		return body(fcinfo);                                                                       \
	}

OLD_FUNCTION(bk_bitkit_rollup_insert, check_old_rollup)
OLD_FUNCTION(bk_bitkit_rollup_update, check_old_rollup)
OLD_FUNCTION(bk_bitkit_rollup_delete, check_old_rollup)
OLD_FUNCTION(bk_bitkit_rollup_trigger, fire_old_trigger)
OLD_FUNCTION(bk_bloom_table_trigger, do_nothing)
OLD_FUNCTION(bk_bitkit_after_command, do_nothing)
OLD_FUNCTION(bk_bitkit_after_drop, do_nothing)
OLD_FUNCTION(bk_bitkit_rollup_support, do_nothing)
OLD_FUNCTION(bk_bitkit_rollup_check, ask_for_update)
OLD_FUNCTION(bk_bitkit_rollup_includes, ask_for_update)
OLD_FUNCTION(bk_bitkit_rollup_step, ask_for_update)
OLD_FUNCTION(bk_bitkit_rollup_sums_final, ask_for_update)
OLD_FUNCTION(bk_bitkit_rollup_ids_final, ask_for_update)
OLD_FUNCTION(bk_bitkit_rollup_ids64_final, ask_for_update)
OLD_FUNCTION(bk_bitkit_rollup_counts_final, ask_for_update)
OLD_FUNCTION(bk_bitkit_rollup_counts64_final, ask_for_update)
OLD_FUNCTION(bk_bitkit_rollup_bsi, ask_for_update)
OLD_FUNCTION(bk_bitkit_rollup_bsi64, ask_for_update)
OLD_FUNCTION(bk_bitkit_rollup_terms_final, ask_for_update)
OLD_FUNCTION(bk_bitkit_rollup_number_step, ask_for_update)
OLD_FUNCTION(bk_bitkit_rollup_terms_step, ask_for_update)
OLD_FUNCTION(bk_bitkit_rollup_total, ask_for_update)

OLD_FUNCTION(bk_bsi_partial_final, ask_for_update)
