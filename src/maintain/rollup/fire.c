/* What each of a rollup's triggers does when it fires. */
#include "prelude.h"

#include "access/htup_details.h"
#include "commands/trigger.h"
#include "replication/logicalworker.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "maintain/rollup/batch.h"
#include "maintain/rollup/bulk.h"
#include "maintain/rollup/erase.h"
#include "maintain/rollup/marks.h"
#include "maintain/rollup/triggers.h"

static void __attribute__((noreturn))
refuse_foreign_trigger(void)
{
	ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
			errmsg("bitkit_rollup_trigger() serves only triggers made by bitkit_rollup_create()"));
}

/* Anybody can put a trigger that names a rollup on a table of their own: that gives NULL. */
static BkRollup *
rollup_served(const TriggerData *event)
{
	BkRollup *rollup = bk_rollup(bk_view_named_in(event->tg_trigger->tgqual));
	Oid table = RelationGetRelid(event->tg_relation);
	bool belongs = bk_trigger_purpose(event->tg_trigger) >= BK_GUARD
					   ? table == rollup->parts || table == rollup->marks
					   : list_member_oid(bk_tables_of(rollup), table);

	return belongs ? rollup : NULL;
}

static void
follow_truncate(const TriggerData *event)
{
	BkRollup *rollup = rollup_served(event);

	if (rollup != NULL && rollup->mode == BK_SUBTRACT)
		bk_refill(rollup->view, list_make1_oid(RelationGetRelid(event->tg_relation)));
}

/* A row that moves is deleted here, and would be counted again where it is inserted. */
static void
refuse_move(const TriggerData *event)
{
	if (event->tg_trigtuple == NULL ||
		!HeapTupleHeaderIndicatesMovedPartitions(event->tg_trigtuple->t_data))
		return;

	BkRollup *rollup = rollup_served(event);

	if (rollup != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot move a row of rollup \"%s\" to another partition",
					   get_rel_name(rollup->view)),
				errdetail("With on_delete => 'keep', the row would be counted twice."));
}

/*
 * Parts that come from a data-only restore or a subscription are dropped, since the rows that come
 * with them are followed. Only a restore of history loses anything by that.
 */
static void
turn_away_row(const TriggerData *event)
{
	BkRollup *rollup = rollup_served(event);

	if (rollup != NULL && rollup->mode == BK_KEEP && !IsLogicalWorker() &&
		RelationGetRelid(event->tg_relation) == rollup->parts)
		bk_mark_gap(rollup, "History was restored from a data-only dump, and was not taken.");
}

static void
notice_tampering(const TriggerData *event)
{
	BkRollup *rollup = rollup_served(event);

	if (rollup != NULL)
		bk_mark_gap(rollup, psprintf("\"%s\" was changed directly.",
									 RelationGetRelationName(event->tg_relation)));
}

BK_FUNCTION(bk_bitkit_rollup_trigger)
{
	const TriggerData *event = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo))
		refuse_foreign_trigger();
	switch (bk_trigger_purpose(event->tg_trigger))
	{
		case BK_ON_INSERT:
		case BK_ON_UPDATE:
		case BK_ON_DELETE:
			bk_write_batches(RelationGetRelid(event->tg_relation));
			break;
		case BK_ON_TRUNCATE:
			if (!TRIGGER_FIRED_BY_TRUNCATE(event->tg_event))
				refuse_foreign_trigger();
			follow_truncate(event);
			break;
		case BK_ON_MOVE:
			refuse_move(event);
			break;
		case BK_ON_EXPIRE:
			if (!TRIGGER_FIRED_INSTEAD(event->tg_event))
				refuse_foreign_trigger();
			if (bk_expire_group(RelationGetRelid(event->tg_relation), event->tg_trigslot))
				return PointerGetDatum(event->tg_trigtuple);
			break;
		case BK_GUARD:
			/* The guard of the query's view is there only to be dropped with the rollup. */
			if (TRIGGER_FIRED_FOR_ROW(event->tg_event))
				turn_away_row(event);
			break;
		case BK_ON_TAMPERING:
			notice_tampering(event);
			break;
		default:
			refuse_foreign_trigger();
	}
	return PointerGetDatum(NULL);
}
