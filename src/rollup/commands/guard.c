/* The triggers of a rollup's own relations. bitkit writes beneath SQL, so only others fire them. */
#include "prelude.h"

#include "access/htup_details.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "follow/records.h"
#include "rollup/commands/erase.h"
#include "rollup/store/parts.h"
#include "rollup/store/sweep.h"
#include "server/catalog.h"

static __attribute__((noreturn)) void
refuse_change(const BkRollup *rollup, Relation table)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot change \"%s\", which holds the history of rollup \"%s\"",
				   RelationGetRelationName(table), get_rel_name(rollup->view)),
			errhint("DELETE from the rollup's view, or call bitkit_rollup_forget()."));
}

/* The rows of the table arrive by themselves, but nothing brings back what it no longer has. */
static void
notice_lost_history(BkRollup *rollup, TupleTableSlot *row)
{
	BkFollower *follower = &rollup->follower;

	if (rollup->mode == BK_FOLLOWS_ALL || rollup->has_altered_tables)
		return;
	slot_getallattrs(row);

	BkPart part = {row->tts_values, row->tts_isnull};

	if (bk_part_number(rollup->query, part, BK_PART_LEAF) == BK_HISTORY_LABEL ||
		bk_part_number(rollup->query, part, BK_PART_DELETED) != 0)
		bk_set_aside(
			follower,
			(BkProblem){"A restore or a subscription brought history that it could not take.",
						.is_loss = true});
}

/* The same for a partition that had been detached, whose record arrives among the state's rows. */
static void
notice_detached_leaf(BkRollup *rollup, TupleTableSlot *row)
{
	bool is_null;
	Datum kind = slot_getattr(row, 1, &is_null);

	if (rollup->mode != BK_FOLLOWS_ALL && !rollup->has_altered_tables && !is_null &&
		strcmp(TextDatumGetCString(kind), "detached") == 0)
		bk_set_aside(&rollup->follower,
					 (BkProblem){"It was restored without the history of a detached partition.",
								 .is_loss = true});
}

static bool
has_only_empty_leaves(BkRollup *rollup)
{
	ListCell *item;

	foreach (item, bk_followed_leaves(&rollup->follower))
		if (!bk_is_empty_table(lfirst_oid(item)))
			return false;
	return true;
}

/* Returns whether the change goes ahead. */
static bool
guard_table(BkRollup *rollup, const TriggerData *event)
{
	bool is_parts = RelationGetRelid(event->tg_relation) == rollup->parts;
	bool is_truncate = TRIGGER_FIRED_BY_TRUNCATE(event->tg_event);

	if (TRIGGER_FIRED_BY_INSERT(event->tg_event))
	{
		if (!IsLogicalWorker())
			bk_require_ownership(RelationGetRelid(event->tg_relation));
		(is_parts ? notice_lost_history : notice_detached_leaf)(rollup, event->tg_trigslot);
		return false;
	}
	if (IsLogicalWorker())
		return false;
	if (rollup->mode != BK_FOLLOWS_ALL)
		refuse_change(rollup, event->tg_relation);
	if (is_parts && !(is_truncate && has_only_empty_leaves(rollup)))
		bk_set_aside(&rollup->follower, (BkProblem){.text = "Its parts were changed by hand."});
	return is_parts;
}

BK_FUNCTION(bk_bitkit_rollup_guard)
{
	const TriggerData *event = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("bitkit_rollup_guard() serves only the triggers that bitkit makes"));

	Oid relation = RelationGetRelid(event->tg_relation);

	if (TRIGGER_FIRED_INSTEAD(event->tg_event))
		return PointerGetDatum(TRIGGER_FIRED_BY_DELETE(event->tg_event) &&
									   bk_expire_group(relation, event->tg_trigslot)
								   ? event->tg_trigtuple
								   : NULL);

	BkRollup *rollup = bk_rollup_if_any(bk_guarded_view(relation));

	if (rollup != NULL && (relation == rollup->parts || relation == rollup->state) &&
		!guard_table(rollup, event))
		return PointerGetDatum(NULL);
	return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(event->tg_event) ? event->tg_newtuple
																	: event->tg_trigtuple);
}
