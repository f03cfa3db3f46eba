/* rb_id and rb_find_id. */
#include "prelude.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "common/keys.h"
#include "maintain/dictionary/dictionary.h"
#include "maintain/dictionary/keys.h"
#include "maintain/dictionary/uses.h"

typedef enum Numbering
{
	NUMBERING_ON,
	NUMBERING_OFF,
	NUMBERING_WAS_NEEDED
} Numbering;

static Numbering numbering = NUMBERING_ON;

bool
bk_without_numbering(void (*work)(void *), void *argument)
{
	Numbering outer = numbering;
	volatile bool knew_every_key = false;

	numbering = NUMBERING_OFF;
	PG_TRY();
	{
		work(argument);
		knew_every_key = numbering == NUMBERING_OFF;
	}
	PG_FINALLY();
	{
		numbering = outer;
	}
	PG_END_TRY();
	return knew_every_key;
}

static Oid
sql_type(BkKeyType type)
{
	return type == BK_KEY_INTEGER ? INT8OID
		   : type == BK_KEY_TEXT  ? TEXTOID
		   : type == BK_KEY_UUID  ? UUIDOID
								  : BYTEAOID;
}

/* The description is kept between the calls of one expression. */
static BkDictionary *
described_dictionary(FunctionCallInfo fcinfo)
{
	FmgrInfo *call = fcinfo->flinfo;

	if (call->fn_extra == NULL)
		call->fn_extra = MemoryContextAllocZero(call->fn_mcxt, sizeof(BkDictionary));
	return call->fn_extra;
}

static Relation
open_for_key(FunctionCallInfo fcinfo, BkKeyType key_type, AclMode right)
{
	BkDictionary *dictionary = described_dictionary(fcinfo);
	Relation table = bk_dictionary_open(dictionary, PG_GETARG_OID(0), right);

	if (dictionary->key_type != sql_type(key_type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("dictionary \"%s\" has keys of type %s, not %s",
					   RelationGetRelationName(table), format_type_be(dictionary->key_type),
					   bk_key_sql_type(key_type)),
				errhint("Cast the key to %s.", format_type_be(dictionary->key_type)));
	return table;
}

static Datum
key_argument(FunctionCallInfo fcinfo, BkKeyType key_type)
{
	return key_type == BK_KEY_TEXT || key_type == BK_KEY_BYTEA
			   ? PointerGetDatum(PG_GETARG_VARLENA_PP(1))
			   : PG_GETARG_DATUM(1);
}

static bool
find_id(FunctionCallInfo fcinfo, BkKeyType key_type, Snapshot snapshot, int32 *id)
{
	Relation table = open_for_key(fcinfo, key_type, ACL_SELECT);
	bool found = bk_dictionary_find(described_dictionary(fcinfo), table,
									key_argument(fcinfo, key_type), snapshot, id);

	relation_close(table, NoLock);
	return found;
}

static int32
assign_id(FunctionCallInfo fcinfo, BkKeyType key_type)
{
	/* Recovery forbids even the lock that a writer takes. */
	PreventCommandDuringRecovery("rb_id() of a new key");

	Relation table = open_for_key(fcinfo, key_type, ACL_INSERT);

	if (!table->rd_islocaltemp)
		PreventCommandIfReadOnly("rb_id() of a new key");
	PreventCommandIfParallelMode("rb_id() of a new key");

	int32 id =
		bk_dictionary_insert(described_dictionary(fcinfo), table, key_argument(fcinfo, key_type));

	relation_close(table, NoLock);
	return id;
}

BK_KEYED_FUNCTION(bk_rb_find_id_bigint, bk_rb_find_id_text, bk_rb_find_id_uuid, bk_rb_find_id_bytea)
{
	int32 id;

	if (!find_id(fcinfo, key_type, GetActiveSnapshot(), &id))
		PG_RETURN_NULL();
	PG_RETURN_INT32(id);
}

/*
 * SnapshotSelf sees all that is committed, and this transaction's own keys, even those of the
 * running statement. So writers agree at every isolation level, and take no predicate locks.
 */
BK_KEYED_FUNCTION(bk_rb_id_bigint, bk_rb_id_text, bk_rb_id_uuid, bk_rb_id_bytea)
{
	int32 id;
	bool is_known = find_id(fcinfo, key_type, SnapshotSelf, &id);

	if (numbering == NUMBERING_ON)
	{
		id = is_known ? id : assign_id(fcinfo, key_type);
		bk_record_number(PG_GETARG_OID(0), id);
	}
	else if (!is_known)
	{
		numbering = NUMBERING_WAS_NEEDED;
		PG_RETURN_NULL();
	}
	PG_RETURN_INT32(id);
}

bool
bk_is_rb_id(Oid function)
{
	FmgrInfo info;

	fmgr_info(function, &info);
	return info.fn_addr == bk_rb_id_bigint || info.fn_addr == bk_rb_id_text ||
		   info.fn_addr == bk_rb_id_uuid || info.fn_addr == bk_rb_id_bytea;
}
