/* The triggers of a dictionary. */
#include "prelude.h"

#include "access/genam.h"
#include "commands/sequence.h"
#include "commands/trigger.h"
#include "replication/logicalworker.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat/heap.h"
#include "dictionary/create.h"
#include "dictionary/deletion.h"
#include "dictionary/numbers.h"
#include "server/role.h"

#define FIRST_ID 1

const BkTriggerSet bk_dictionary_guards = {
	"rb_dictionary_guard",
	(const BkTriggerSpec[]){
		{"bitkit_insert", "BEFORE INSERT", "FOR EACH ROW", NULL},
		{"bitkit_update", "AFTER UPDATE", "FOR EACH ROW",
		 "WHEN (old.id <> new.id OR old.key <> new.key)"},
		{"bitkit_before_delete", "BEFORE DELETE", "FOR EACH ROW", NULL},
		{"bitkit_delete", "AFTER DELETE", "FOR EACH STATEMENT", NULL},
		{"bitkit_before_truncate", "BEFORE TRUNCATE", "FOR EACH STATEMENT", NULL},
		{"bitkit_after_truncate", "AFTER TRUNCATE", "FOR EACH STATEMENT", NULL},
		{0}}};

/* Whoever takes over from a publisher, or from a dump, must not give the number out again. */
static void
move_sequence_past(const BkDictionary *dictionary, int32 number)
{
	BkRoleSwitch role = bk_enter_role(dictionary->table->rd_rel->relowner);
	Datum sequence = ObjectIdGetDatum(dictionary->sequence);
	LOCAL_FCINFO(call, 1);

	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){sequence, false};

	int64 last = DatumGetInt64(pg_sequence_last_value(call));

	if (number > (call->isnull ? 0 : last))
		DirectFunctionCall2(setval_oid, sequence, Int64GetDatum(number));
	bk_leave_role(role);
}

/* Returns false if the subscriber has the row already. Otherwise the publisher's number wins. */
static bool
make_room_for_publisher(const BkDictionary *dictionary, Datum key, int32 number)
{
	int32 own_number = bk_claim_number(dictionary, key);
	ScanKeyData condition = dictionary->key_condition;
	HeapTuple row;

	if (own_number == 0 || own_number == number)
		return own_number == 0;
	condition.sk_attno = dictionary->key_column;
	condition.sk_argument = key;

	SysScanDesc scan = systable_beginscan(dictionary->table, dictionary->key_index, true,
										  SnapshotSelf, 1, &condition);

	while ((row = systable_getnext(scan)) != NULL)
		bk_delete_row(dictionary->table, &row->t_self, true);
	systable_endscan(scan);
	bk_dictionary_users.doubt(dictionary->id,
							  psprintf("A subscription gave a key of \"%s\" another number.",
									   get_rel_name(dictionary->id)));
	return true;
}

/* Returns whether the change goes ahead. A private dictionary is filled by its own rollups alone.
 */
static bool
before_row(const BkDictionary *dictionary, const TriggerData *event)
{
	bool is_insert = TRIGGER_FIRED_BY_INSERT(event->tg_event);
	bool lacks_key, lacks_number;
	Datum key = slot_getattr(event->tg_trigslot, dictionary->key_column, &lacks_key);
	int32 number =
		DatumGetInt32(slot_getattr(event->tg_trigslot, dictionary->id_column, &lacks_number));

	if (lacks_key || lacks_number)
		return true;
	if ((is_insert || IsLogicalWorker()) && dictionary->table->rd_rel->relrowsecurity &&
		bk_dictionary_users.is_private(dictionary->id))
		return false;
	if (!is_insert)
	{
		bk_note_deleted_key(dictionary, key, number);
		return true;
	}
	if (number == 0)
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION), errmsg("a dictionary has no number 0"));
	move_sequence_past(dictionary, number);
	return !IsLogicalWorker() || make_room_for_publisher(dictionary, key, number);
}

/*
 * A trigger cannot see RESTART IDENTITY. So one number is drawn before the TRUNCATE and one after,
 * and the second is the first of all only if the sequence was restarted.
 */
static void
follow_truncate(const BkDictionary *dictionary, const TriggerData *event)
{
	int64 id = nextval_internal(dictionary->sequence, false);

	if (TRIGGER_FIRED_BEFORE(event->tg_event))
		return;
	if (id == FIRST_ID)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot restart the numbers of dictionary \"%s\"", get_rel_name(dictionary->id)),
			errdetail("Bitmaps may still hold them."),
			errhint("Leave out RESTART IDENTITY, or create a new dictionary."));
	bk_dictionary_users.check_deleted(&(BkDeletedKeys){.dictionary = dictionary->id});
}

BK_FUNCTION(bk_rb_dictionary_guard)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("rb_dictionary_guard can only be called as a trigger"));

	const TriggerData *event = (TriggerData *) fcinfo->context;
	HeapTuple result = NULL;
	BkDictionary dictionary;

	bk_dictionary_open(&dictionary, RelationGetRelid(event->tg_relation), RowExclusiveLock);
	if (TRIGGER_FIRED_BY_UPDATE(event->tg_event))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot change a key or a number in dictionary \"%s\"",
					   RelationGetRelationName(event->tg_relation)),
				errhint("Delete the key, and let rb_id number the new one."));
	if (TRIGGER_FIRED_BY_TRUNCATE(event->tg_event))
		follow_truncate(&dictionary, event);
	else if (!TRIGGER_FIRED_FOR_ROW(event->tg_event))
		bk_check_deleted_keys(dictionary.id);
	else if (before_row(&dictionary, event))
		result = event->tg_trigtuple;
	bk_dictionary_close(&dictionary);
	return PointerGetDatum(result);
}
