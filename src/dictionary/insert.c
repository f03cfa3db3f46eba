/*
 * A key is inserted as INSERT ... ON CONFLICT DO NOTHING does it, by speculative insertion. That
 * statement itself would cost several times as much, would wait for a rival, and above READ
 * COMMITTED would fail with 40001.
 */
#include "prelude.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/pg_subscription.h"
#include "catalog/pg_subscription_rel.h"
#include "commands/sequence.h"
#include "executor/spi.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "dictionary/numbers.h"
#include "server/catalog.h"
#include "server/sql.h"

/* An attempt fails only if a rival's key has vanished again, or if a user's trigger drops it. */
#define MAX_ATTEMPTS 1000

/* A rival that meets one of these keys waits until the last of them is inserted. */
#define KEYS_PER_TOKEN 32

/* A longer key may not fit in the index. */
#define SAFE_KEY_BYTES 2000

/* No batch has this many keys. */
#define SAFE_NUMBERS_LEFT (1 << 27)

/* The last number that this backend drew, and from which sequence. */
static Oid last_sequence;
static int64 last_drawn;

typedef enum Supply
{
	OWN_KEYS,
	COPY_AWAITED,
	SUBSCRIBED
} Supply;

static Supply
supply_of(Oid dictionary)
{
	List *rows = bk_catalog_rows_by_oid(SubscriptionRelRelationId, InvalidOid,
										Anum_pg_subscription_rel_srrelid, dictionary);
	ListCell *item;

	foreach (item, rows)
	{
		Form_pg_subscription_rel table =
			(Form_pg_subscription_rel) GETSTRUCT((HeapTuple) lfirst(item));
		HeapTuple row = SearchSysCacheCopy1(SUBSCRIPTIONOID, ObjectIdGetDatum(table->srsubid));

		if (row != NULL && ((Form_pg_subscription) GETSTRUCT(row))->subenabled)
			return table->srsubstate == SUBREL_STATE_INIT ||
						   table->srsubstate == SUBREL_STATE_DATASYNC
					   ? COPY_AWAITED
					   : SUBSCRIBED;
	}
	return OWN_KEYS;
}

/* Every script that pg_dump writes turns off both settings, and little else does. */
bool
bk_dictionary_awaits_rows(Oid dictionary)
{
	return (!check_function_bodies && !row_security) || supply_of(dictionary) == COPY_AWAITED;
}

bool
bk_assigning_may_fail(const BkDictionary *dictionary, const BkKeyTable *keys, const int32 *numbers)
{
	bool may_fail = !dictionary->is_plain || dictionary->index_count != 2 ||
					last_sequence != dictionary->sequence ||
					last_drawn > PG_INT32_MAX - SAFE_NUMBERS_LEFT;

	for (uint32 i = 0; i < bk_key_table_count(keys) && !may_fail; i++)
	{
		NullableDatum key = bk_key_table_value(keys, i, 0);

		may_fail = numbers[i] == 0 && !key.isnull &&
				   *bk_key_equality(dictionary->key_type) == BK_EQUALITY_VARLENA &&
				   VARSIZE_ANY(DatumGetPointer(key.value)) > SAFE_KEY_BYTES;
	}
	return may_fail;
}

typedef struct Inserter
{
	const BkDictionary *dictionary;
	Relation indexes[BK_MAX_DICTIONARY_INDEXES];
	int index_count;
	int sign; /* a subscriber's own numbers are negative, and so never meet its publisher's */
	uint32 token;
	int token_uses;
} Inserter;

static void
release_token(Inserter *inserter)
{
	if (inserter->token_uses > 0)
		SpeculativeInsertionLockRelease(GetCurrentTransactionId());
	inserter->token_uses = 0;
}

/* Returns false if a unique index already has the key, or may have it. */
static bool
insert_index_entries(const Inserter *inserter, Datum *values, ItemPointer row)
{
	const BkDictionary *dictionary = inserter->dictionary;
	bool is_null = false;
	bool is_new = true;

	for (int i = 0; i < inserter->index_count && is_new; i++)
	{
		Relation index = inserter->indexes[i];
		AttrNumber column = index->rd_index->indkey.values[0];
		IndexUniqueCheck check = !index->rd_index->indisunique      ? UNIQUE_CHECK_NO
								 : column == dictionary->key_column ? UNIQUE_CHECK_PARTIAL
																	: UNIQUE_CHECK_YES;

		/* A btree needs no IndexInfo. */
		is_new = index_insert(index, &values[column - 1], &is_null, row, dictionary->table, check,
							  false, NULL) ||
				 check != UNIQUE_CHECK_PARTIAL;
	}
	return is_new;
}

static bool
insert_speculatively(Inserter *inserter, Datum key, int32 number)
{
	const BkDictionary *dictionary = inserter->dictionary;
	Relation table = dictionary->table;
	Datum values[2];

	values[dictionary->id_column - 1] = Int32GetDatum(number);
	values[dictionary->key_column - 1] = key;

	HeapTuple row = heap_form_tuple(RelationGetDescr(table), values, (bool[2]){false});

	if (inserter->token_uses++ == 0)
		inserter->token = SpeculativeInsertionLockAcquire(GetCurrentTransactionId());
	HeapTupleHeaderSetSpeculativeToken(row->t_data, inserter->token);
	heap_insert(table, row, GetCurrentCommandId(true), HEAP_INSERT_SPECULATIVE, NULL);

	bool is_new = insert_index_entries(inserter, values, &row->t_self);

	if (is_new)
		heap_finish_speculative(table, &row->t_self);
	else
		heap_abort_speculative(table, &row->t_self);
	if (!is_new || inserter->token_uses == KEYS_PER_TOKEN)
		release_token(inserter);
	heap_freetuple(row);
	return is_new;
}

/*
 * For a table to which its owner has added columns, constraints, triggers or other indexes. The
 * lock lasts for one statement, and keeps that from finding a rival's row and waiting for it.
 */
static void
insert_by_sql(const BkDictionary *dictionary, Datum key, int32 number)
{
	const char *statement =
		psprintf("INSERT INTO %s (id, key) OVERRIDING SYSTEM VALUE VALUES ($1, $2)",
				 bk_relation_sql(dictionary->id));

	LockDatabaseObject(RelationRelationId, dictionary->id, BK_DICTIONARY_INSERTING, ExclusiveLock);
	SPI_connect();
	if (bk_claim_number(dictionary, key) == 0 &&
		SPI_execute_with_args(statement, 2, (Oid[]){INT4OID, dictionary->key_type},
							  (Datum[]){Int32GetDatum(number), key}, NULL, false, 0) < 0)
		elog(ERROR, "could not run \"%s\"", statement);
	SPI_finish();
	UnlockDatabaseObject(RelationRelationId, dictionary->id, BK_DICTIONARY_INSERTING,
						 ExclusiveLock);
}

/*
 * Logical decoding cannot pass over a speculative insertion, and a subscriber has no use for a
 * private dictionary. So writers take turns, and a rival that finds the key finds its other index
 * entry made.
 */
static void
insert_unpublished(const Inserter *inserter, Datum key, int32 number)
{
	const BkDictionary *dictionary = inserter->dictionary;
	Datum values[2];

	values[dictionary->id_column - 1] = Int32GetDatum(number);
	values[dictionary->key_column - 1] = key;

	HeapTuple row = heap_form_tuple(RelationGetDescr(dictionary->table), values, (bool[2]){false});

	LockDatabaseObject(RelationRelationId, dictionary->id, BK_DICTIONARY_INSERTING, ExclusiveLock);
	if (bk_claim_number(dictionary, key) == 0)
	{
		heap_insert(dictionary->table, row, GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL,
					NULL);
		if (!insert_index_entries(inserter, values, &row->t_self))
			elog(ERROR, "two writers have added one key to \"%s\"", get_rel_name(dictionary->id));
	}
	UnlockDatabaseObject(RelationRelationId, dictionary->id, BK_DICTIONARY_INSERTING,
						 ExclusiveLock);
}

static int32
insert_key(Inserter *inserter, Datum key)
{
	const BkDictionary *dictionary = inserter->dictionary;

	last_drawn = nextval_internal(dictionary->sequence, false);
	last_sequence = dictionary->sequence;

	int32 drawn = (int32) last_drawn * inserter->sign, number;

	for (int attempt = 0; attempt < (dictionary->is_plain ? MAX_ATTEMPTS : 1); attempt++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!dictionary->is_plain)
			insert_by_sql(dictionary, key, drawn);
		else if (dictionary->is_unpublished)
			insert_unpublished(inserter, key, drawn);
		else if (insert_speculatively(inserter, key, drawn))
			return drawn;
		if ((number = bk_claim_number(dictionary, key)) != 0)
			return number;
	}
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("could not add a key to dictionary \"%s\"", get_rel_name(dictionary->id)),
			errhint("Remove any trigger, rule or index that changes the key or keeps it out."));
}

void
bk_assign_numbers(const BkDictionary *dictionary, const BkKeyTable *keys, int32 *numbers)
{
	Inserter inserter = {dictionary, .index_count = dictionary->index_count,
						 .sign = supply_of(dictionary->id) == OWN_KEYS ? 1 : -1};
	BkKeyList unknown = bk_keys_without_number(dictionary, keys, numbers);

	for (int i = 0; i < inserter.index_count; i++)
		inserter.indexes[i] = index_open(dictionary->indexes[i], RowExclusiveLock);
	for (uint32 at = 0; at < unknown.count; at++)
	{
		uint32 i = (uint32) unknown.items[at];

		numbers[i] = insert_key(&inserter, bk_key_table_value(keys, i, 0).value);
	}
	pfree(unknown.items);
	release_token(&inserter);
	for (int i = 0; i < inserter.index_count; i++)
		index_close(inserter.indexes[i], NoLock);
}
