/* Recognises and opens a dictionary's table. */
#include "prelude.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/stratnum.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "parser/parse_relation.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "maintain/dictionary/table.h"
#include "maintain/dictionary/uses.h"

/*
 * Goes up when any table's definition changes, and when locks are released. A description of the
 * current epoch is still true and its locks are still held, which saves each key the lock manager's
 * work. It is 0 until the callbacks are registered.
 */
static uint64 epoch = 0;

static void
on_catalog_change(pg_attribute_unused() Datum argument, Oid table)
{
	epoch++;
	bk_doubt_numbers(table);
}

static void
on_transaction_end(pg_attribute_unused() XactEvent event, pg_attribute_unused() void *argument)
{
	epoch++;
}

static void
on_subtransaction(SubXactEvent event, pg_attribute_unused() SubTransactionId own,
				  pg_attribute_unused() SubTransactionId parent,
				  pg_attribute_unused() void *argument)
{
	epoch += event == SUBXACT_EVENT_ABORT_SUB;
}

static void
start_epochs(void)
{
	CacheRegisterRelcacheCallback(on_catalog_change, (Datum) 0);
	RegisterXactCallback(on_transaction_end, NULL);
	RegisterSubXactCallback(on_subtransaction, NULL);
	epoch = 1;
}

static __attribute__((noreturn)) void
not_a_dictionary(Relation table, const char *reason)
{
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("\"%s\" is not a dictionary", RelationGetRelationName(table)),
			errdetail("%s", reason), errhint("Create one with rb_dictionary_create."));
}

static void
describe_columns(BkDictionary *dictionary, Relation table)
{
	dictionary->id_column = (AttrNumber) attnameAttNum(table, "id", false);
	dictionary->key_column = (AttrNumber) attnameAttNum(table, "key", false);
	if (table->rd_rel->relkind != RELKIND_RELATION || dictionary->id_column == InvalidAttrNumber ||
		dictionary->key_column == InvalidAttrNumber)
		not_a_dictionary(table, "It is not an ordinary table with the columns \"id\" and \"key\".");

	Form_pg_attribute id = TupleDescAttr(RelationGetDescr(table), dictionary->id_column - 1);
	List *sequences = getOwnedSequences(RelationGetRelid(table));

	if (id->atttypid != INT4OID || !id->attidentity || list_length(sequences) != 1)
		not_a_dictionary(table, "Its column \"id\" is not of type integer, or is not its only "
								"identity column.");
	dictionary->sequence = linitial_oid(sequences);
	dictionary->key_type = attnumTypeId(table, dictionary->key_column);
}

/* Whether an insertion must fill in another column, or run a check, a rule or a trigger. */
static bool
has_additions(Relation table)
{
	const TupleConstr *constraints = RelationGetDescr(table)->constr;
	const TriggerDesc *triggers = table->trigdesc;

	return RelationGetNumberOfAttributes(table) != 2 || table->rd_rules != NULL ||
		   table->rd_rel->relispartition || (constraints != NULL && constraints->num_check > 0) ||
		   (triggers != NULL &&
			(triggers->trig_insert_before_row || triggers->trig_insert_after_row ||
			 triggers->trig_insert_before_statement || triggers->trig_insert_after_statement));
}

static bool
is_plain_index(Relation index)
{
	return index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indnatts == 1 &&
		   index->rd_index->indkey.values[0] > 0 && index->rd_index->indimmediate &&
		   !index->rd_index->indisexclusion && RelationGetIndexPredicate(index) == NIL;
}

static void
describe_index(BkDictionary *dictionary, Relation index)
{
	if (!is_plain_index(index) || dictionary->index_count == BK_MAX_DICTIONARY_INDEXES)
		dictionary->is_plain = false;
	else if (index->rd_index->indisready)
		dictionary->indexes[dictionary->index_count++] = RelationGetRelid(index);

	if (index->rd_index->indisprimary && index->rd_index->indkey.values[0] == dictionary->id_column)
		dictionary->id_index = RelationGetRelid(index);
	if (!OidIsValid(dictionary->key_index) && is_plain_index(index) &&
		index->rd_index->indisunique && index->rd_index->indisvalid &&
		index->rd_index->indkey.values[0] == dictionary->key_column)
	{
		Oid type = index->rd_opcintype[0];
		Oid equality =
			get_opfamily_member(index->rd_opfamily[0], type, type, BTEqualStrategyNumber);

		dictionary->key_index = RelationGetRelid(index);
		ScanKeyEntryInitialize(&dictionary->key_condition, 0, 1, BTEqualStrategyNumber, InvalidOid,
							   index->rd_indcollation[0], get_opcode(equality), (Datum) 0);
	}
}

void
bk_dictionary_describe(BkDictionary *dictionary, Relation table, LOCKMODE lock)
{
	BkDictionary found = {.id = RelationGetRelid(table),
						  .epoch = epoch,
						  .lock = lock,
						  .is_plain =
							  table->rd_rel->relam == HEAP_TABLE_AM_OID && !has_additions(table)};
	ListCell *item;

	describe_columns(&found, table);
	foreach (item, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(item), lock);

		describe_index(&found, index);
		index_close(index, NoLock);
	}
	if (!OidIsValid(found.key_index))
		not_a_dictionary(table, "Its column \"key\" has no unique index.");
	*dictionary = found;
}

static void
check_right(Relation table, AclMode right)
{
	Oid id = RelationGetRelid(table);

	if (pg_class_aclcheck(id, GetUserId(), right) != ACLCHECK_OK &&
		pg_attribute_aclcheck_all(id, GetUserId(), right, ACLMASK_ALL) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, RelationGetRelationName(table));

	/* A hidden key could be neither reported nor numbered again. */
	if (table->rd_rel->relrowsecurity && check_enable_rls(id, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot use dictionary \"%s\" under row security",
					   RelationGetRelationName(table)),
				errhint("Use it as its owner, or disable row security on it."));
	if (RELATION_IS_OTHER_TEMP(table))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot access temporary tables of other sessions"));
}

Relation
bk_dictionary_open(BkDictionary *dictionary, Oid id, AclMode right)
{
	LOCKMODE lock = right == ACL_INSERT ? RowExclusiveLock : AccessShareLock;

	if (epoch == 0)
		start_epochs();

	bool is_current =
		dictionary->id == id && dictionary->epoch == epoch && dictionary->lock >= lock;
	Relation table = is_current ? relation_open(id, NoLock) : try_relation_open(id, lock);

	if (table == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", id));
	if (!is_current)
		bk_dictionary_describe(dictionary, table, lock);
	check_right(table, right);
	return table;
}
