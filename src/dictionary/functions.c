/* rb_id, rb_find_id and rb_dictionary_forget. */
#include "prelude.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "common/keys.h"
#include "compat/citus.h"
#include "dictionary/batch.h"
#include "dictionary/deletion.h"
#include "dictionary/functions.h"
#include "dictionary/numbers.h"
#include "scan/expr/lookup.h"
#include "server/own.h"
#include "server/sql.h"

static bool is_numbering_off;

/* With PG_FINALLY, GCC at -Og or -Os wrongly warns that the macro's own variable is clobbered. */
void
bk_without_numbering(void (*work)(void *), void *argument)
{
	bool was_off = is_numbering_off;

	is_numbering_off = true;
	PG_TRY();
	{
		work(argument);
	}
	PG_CATCH();
	{
		is_numbering_off = was_off;
		PG_RE_THROW();
	}
	PG_END_TRY();
	is_numbering_off = was_off;
}

Oid
bk_dictionary_sql_type(BkKeyType type)
{
	return type == BK_KEY_INTEGER ? INT8OID
		   : type == BK_KEY_TEXT  ? TEXTOID
		   : type == BK_KEY_UUID  ? UUIDOID
								  : BYTEAOID;
}

void
bk_dictionary_open_for(BkDictionary *dictionary, Oid id, BkKeyType key_type, AclMode right)
{
	bk_dictionary_check_right(id, right);
	bk_dictionary_open(dictionary, id, right == ACL_SELECT ? AccessShareLock : RowExclusiveLock);
	bk_dictionary_check_key_type(dictionary, bk_dictionary_sql_type(key_type));
}

static BkKeyTable *
table_of_key(FunctionCallInfo fcinfo, BkKeyType key_type)
{
	BkKeyTable *keys = bk_key_table_create(bk_key_equality(bk_dictionary_sql_type(key_type)), 1);

	bk_key_table_add(keys, &(BkVector){&fcinfo->args[1].value, NULL}, 1, &(uint32){0});
	return keys;
}

static void
find_numbers(Oid id, BkKeyType key_type, const BkKeyTable *keys, Snapshot snapshot, int32 *numbers)
{
	BkDictionary dictionary;

	bk_dictionary_open_for(&dictionary, id, key_type, ACL_SELECT);
	bk_find_numbers(&dictionary, keys, snapshot, numbers);
	bk_dictionary_close(&dictionary);
}

static bool
lacks_a_number(const BkKeyTable *keys, const int32 *numbers)
{
	for (uint32 i = 0; i < bk_key_table_count(keys); i++)
		if (numbers[i] == 0)
			return true;
	return false;
}

/* It sees every committed key, so writers agree at every isolation level. */
static void
give_numbers(Oid id, BkKeyType key_type, const BkKeyTable *keys, int32 *numbers)
{
	bool is_temporary = isTempNamespace(get_rel_namespace(id));
	BkDictionary dictionary;

	if (is_numbering_off || RecoveryInProgress() || (XactReadOnly && !is_temporary) ||
		IsInParallelMode())
	{
		find_numbers(id, key_type, keys, SnapshotSelf, numbers);
		if (is_numbering_off || !lacks_a_number(keys, numbers))
			return;
		PreventCommandIfReadOnly("rb_id() of a new key");
		PreventCommandIfParallelMode("rb_id() of a new key");
	}
	bk_dictionary_open_for(&dictionary, id, key_type, ACL_SELECT);

	bool has_new_keys = bk_claim_numbers(&dictionary, keys, numbers, &(bool){false}) > 0;

	bk_dictionary_close(&dictionary);
	if (!has_new_keys)
		return;
	bk_dictionary_open_for(&dictionary, id, key_type, ACL_INSERT);
	bk_assign_numbers(&dictionary, keys, numbers);
	bk_dictionary_close(&dictionary);
}

static void
find_visible_numbers(Oid id, BkKeyType key_type, const BkKeyTable *keys, int32 *numbers)
{
	find_numbers(id, key_type, keys, GetActiveSnapshot(), numbers);
}

static Datum
number_of_argument(FunctionCallInfo fcinfo, BkKeyType key_type, BkNumberSource source)
{
	int32 number;

	/* Once for each call in a query is enough. */
	if (fcinfo->flinfo->fn_extra == NULL)
		bk_require_numbering_node();
	fcinfo->flinfo->fn_extra = fcinfo->flinfo;
	source(PG_GETARG_OID(0), key_type, table_of_key(fcinfo, key_type), &number);
	fcinfo->isnull = number == 0;
	PG_RETURN_INT32(number);
}

BK_KEYED_FUNCTION(bk_rb_find_id_bigint, bk_rb_find_id_text, bk_rb_find_id_uuid, bk_rb_find_id_bytea)
{
	return number_of_argument(fcinfo, key_type, find_visible_numbers);
}

BK_KEYED_FUNCTION(bk_rb_id_bigint, bk_rb_id_text, bk_rb_id_uuid, bk_rb_id_bytea)
{
	return number_of_argument(fcinfo, key_type, give_numbers);
}

static void *begin_lookup(const BkLookup *lookup, Datum dictionary);

/* Each function's four are in the order of BkKeyType. */
static const BkLookup lookups[] = {
	{bk_rb_id_bigint, begin_lookup, bk_known_keys_find},
	{bk_rb_id_text, begin_lookup, bk_known_keys_find},
	{bk_rb_id_uuid, begin_lookup, bk_known_keys_find},
	{bk_rb_id_bytea, begin_lookup, bk_known_keys_find},
	{bk_rb_find_id_bigint, begin_lookup, bk_known_keys_find},
	{bk_rb_find_id_text, begin_lookup, bk_known_keys_find},
	{bk_rb_find_id_uuid, begin_lookup, bk_known_keys_find},
	{bk_rb_find_id_bytea, begin_lookup, bk_known_keys_find},
};

static void *
begin_lookup(const BkLookup *lookup, Datum dictionary)
{
	bool assigns = lookup - lookups < BK_KEY_LAST;

	bk_require_numbering_node();
	return bk_known_keys_create(DatumGetObjectId(dictionary),
								BK_KEY_INTEGER + (lookup - lookups) % BK_KEY_LAST, assigns,
								assigns ? give_numbers : find_visible_numbers);
}

void
bk_dictionary_functions_init(void)
{
	bk_register_lookups(lookups, lengthof(lookups));
}

bool
bk_is_rb_id(Oid function)
{
	PGFunction code = bk_own_function(function);

	return code == bk_rb_id_bigint || code == bk_rb_id_text || code == bk_rb_id_uuid ||
		   code == bk_rb_id_bytea;
}

BK_KEYED_FUNCTION(bk_rb_dictionary_forget_bigint, bk_rb_dictionary_forget_text,
				  bk_rb_dictionary_forget_uuid, bk_rb_dictionary_forget_bytea)
{
	BkDictionary dictionary;

	bk_dictionary_open_for(&dictionary, PG_GETARG_OID(0), key_type, ACL_SELECT);
	bk_dictionary_close(&dictionary);
	SPI_connect();
	if (SPI_execute_with_args(
			psprintf("DELETE FROM %s WHERE key OPERATOR(pg_catalog.=) $1 RETURNING id",
					 bk_relation_sql(dictionary.id)),
			1, &dictionary.key_type, &fcinfo->args[1].value, NULL, false, 0) < 0)
		elog(ERROR, "could not delete from \"%s\"", get_rel_name(dictionary.id));

	bool was_known = SPI_processed > 0;

	if (was_known)
		bk_dictionary_users.forget(
			dictionary.id, DatumGetInt32(SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc,
													   1, &(bool){0})));
	SPI_finish();
	PG_RETURN_BOOL(was_known);
}
