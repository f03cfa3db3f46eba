/* rb_dictionary_create, and the triggers that keep a number from being changed or reused. */
#include "prelude.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "commands/sequence.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/varlena.h"

#include "maintain/dictionary/dictionary.h"
#include "maintain/dictionary/table.h"
#include "maintain/dictionary/uses.h"
#include "maintain/sql.h"
#include "roaring/core/accumulator.h"

#define FIRST_ID 1

void (*bk_dictionary_deleted_hook)(Oid dictionary, const BkSet *ids, Oid rollup) = NULL;

/* The type of the overload of rb_id that a key of this type resolves to. */
static const char *
key_column_type(Oid type)
{
	switch (getBaseType(type))
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return "int8";
		case TEXTOID:
		case VARCHAROID:
			return "text";
		case UUIDOID:
			return "uuid";
		case BYTEAOID:
			return "bytea";
		default:
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("a dictionary cannot have keys of type %s", format_type_be(type)),
					errhint("Use text, uuid, bigint or bytea, and cast the keys."));
	}
}

/* The arguments are the table, the type of its keys, and the trigger function. */
#define DEFINITION                                                                                 \
	"CREATE TABLE %1$s (id pg_catalog.int4 GENERATED ALWAYS AS IDENTITY PRIMARY KEY,"              \
	"    key pg_catalog.%2$s NOT NULL UNIQUE) USING heap;"                                         \
	"CREATE TRIGGER bitkit_update AFTER UPDATE ON %1$s FOR EACH ROW"                               \
	"    WHEN (old.id OPERATOR(pg_catalog.<>) new.id OR old.key OPERATOR(pg_catalog.<>) new.key)"  \
	"    EXECUTE FUNCTION %3$s();"                                                                 \
	"CREATE TRIGGER bitkit_delete AFTER DELETE ON %1$s REFERENCING OLD TABLE AS deleted"           \
	"    EXECUTE FUNCTION %3$s();"                                                                 \
	"CREATE TRIGGER bitkit_before_truncate BEFORE TRUNCATE ON %1$s EXECUTE FUNCTION %3$s();"       \
	"CREATE TRIGGER bitkit_after_truncate AFTER TRUNCATE ON %1$s EXECUTE FUNCTION %3$s();"         \
	"ALTER TABLE %1$s ENABLE ALWAYS TRIGGER bitkit_update, ENABLE ALWAYS TRIGGER bitkit_delete,"   \
	"    ENABLE ALWAYS TRIGGER bitkit_before_truncate, ENABLE ALWAYS TRIGGER "                     \
	"bitkit_after_truncate"

BK_FUNCTION(bk_rb_dictionary_create)
{
	const char *key_type = key_column_type(PG_GETARG_OID(1));
	RangeVar *name = makeRangeVarFromNameList(textToQualifiedNameList(PG_GETARG_TEXT_PP(0)));
	Oid schema = RangeVarGetCreationNamespace(name);
	const char *table = quote_qualified_identifier(get_namespace_name(schema), name->relname);

	bk_run_sql(psprintf(DEFINITION, table, key_type, bk_extension_sql("rb_dictionary_guard")));
	PG_RETURN_OID(get_relname_relid(name->relname, schema));
}

static void
report_deleted_keys(const BkDictionary *dictionary, const TriggerData *trigger)
{
	Tuplestorestate *rows = trigger->tg_oldtable;
	TupleTableSlot *row =
		MakeSingleTupleTableSlot(RelationGetDescr(trigger->tg_relation), &TTSOpsMinimalTuple);
	BkAccumulator deleted;
	bool is_null;

	/* Other triggers read the same rows, so this one takes a position of its own. */
	tuplestore_select_read_pointer(rows, tuplestore_alloc_read_pointer(rows, EXEC_FLAG_REWIND));
	tuplestore_rescan(rows);
	bk_accumulator_init(&deleted, BK_OR);
	while (tuplestore_gettupleslot(rows, true, false, row))
	{
		CHECK_FOR_INTERRUPTS();
		bk_accumulator_add_member(
			&deleted, (uint32) DatumGetInt32(slot_getattr(row, dictionary->id_column, &is_null)));
	}
	ExecDropSingleTupleTableSlot(row);

	BkSet ids = bk_accumulator_view(&deleted);

	if (ids.length == 0)
		return;
	bk_announce_deletion(dictionary->id);
	bk_dictionary_deleted_hook(dictionary->id, &ids, InvalidOid);
}

/*
 * A trigger cannot see RESTART IDENTITY. So one number is drawn before the TRUNCATE and one after,
 * and the second is the first of all only if the sequence was restarted.
 */
static void
follow_truncate(const BkDictionary *dictionary, const TriggerData *trigger)
{
	int64 id = nextval_internal(dictionary->sequence, false);

	if (TRIGGER_FIRED_BEFORE(trigger->tg_event))
		return;
	if (id == FIRST_ID)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot restart the numbers of dictionary \"%s\"",
					   RelationGetRelationName(trigger->tg_relation)),
				errdetail("Bitmaps may still hold them."),
				errhint("Leave out RESTART IDENTITY, or create a new dictionary."));
	if (bk_dictionary_deleted_hook != NULL)
		bk_dictionary_deleted_hook(dictionary->id, NULL, InvalidOid);
}

BK_FUNCTION(bk_rb_dictionary_guard)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("rb_dictionary_guard can only be called as a trigger"));

	const TriggerData *trigger = (TriggerData *) fcinfo->context;
	BkDictionary dictionary;

	bk_dictionary_describe(&dictionary, trigger->tg_relation, AccessShareLock);
	if (TRIGGER_FIRED_BY_UPDATE(trigger->tg_event))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot change a key or a number in dictionary \"%s\"",
					   RelationGetRelationName(trigger->tg_relation)),
				errhint("Delete the key, and let rb_id number the new one."));
	if (TRIGGER_FIRED_BY_TRUNCATE(trigger->tg_event))
		follow_truncate(&dictionary, trigger);
	else if (trigger->tg_oldtable != NULL && bk_dictionary_deleted_hook != NULL)
		report_deleted_keys(&dictionary, trigger);
	return PointerGetDatum(NULL);
}
