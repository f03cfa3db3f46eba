/* Recognises and opens a dictionary's table. */
#include "prelude.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/stratnum.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/pg_am.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "parser/parse_relation.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "compat/engines.h"
#include "dictionary/table.h"
#include "follow/follower.h"
#include "server/catalog.h"
#include "server/invalidation.h"
#include "server/own.h"

/* The dictionary that was last described, which saves each key the catalog's work. */
static BkDictionary last;

static void
forget_description(Oid relation)
{
	if (!OidIsValid(relation) || relation == last.id)
		last.id = InvalidOid;
}

void
bk_dictionary_table_init(void)
{
	bk_on_relation_change(forget_description);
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

static bool
has_insert_trigger(const TriggerDesc *triggers)
{
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
		if (TRIGGER_FOR_INSERT(triggers->triggers[i].tgtype) &&
			bk_own_function(triggers->triggers[i].tgfoid) == NULL)
			return true;
	return false;
}

/* Whether an insertion must fill in another column, or run a check, a rule or a trigger. */
static bool
has_additions(Relation table)
{
	const TupleConstr *constraints = RelationGetDescr(table)->constr;

	return RelationGetNumberOfAttributes(table) != 2 || table->rd_rules != NULL ||
		   table->rd_rel->relispartition || (constraints != NULL && constraints->num_check > 0) ||
		   has_insert_trigger(table->trigdesc) || bk_followers_of(RelationGetRelid(table)) != NIL;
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

static BkDictionary
describe(Relation table)
{
	BkDictionary found = {.id = RelationGetRelid(table), .is_plain = !has_additions(table)};
	const char *engine = bk_engine_fault(found.id);
	ListCell *item;

	describe_columns(&found, table);
	found.is_unpublished = RelationIsLogicallyLogged(table) && table->rd_rel->relrowsecurity &&
						   table->rd_rel->relreplident == REPLICA_IDENTITY_NOTHING;
	if (engine != NULL || table->rd_rel->relam != HEAP_TABLE_AM_OID)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use \"%s\" as a dictionary", RelationGetRelationName(table)),
				errdetail("It %s.", engine != NULL ? engine : "is not a heap table"),
				errhint("Keep a dictionary as an ordinary table on one server."));
	foreach (item, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(item), AccessShareLock);

		describe_index(&found, index);
		index_close(index, NoLock);
	}
	if (!OidIsValid(found.key_index))
		not_a_dictionary(table, "Its column \"key\" has no unique index.");
	return found;
}

void
bk_dictionary_open(BkDictionary *dictionary, Oid id, LOCKMODE lock)
{
	Relation table = try_relation_open(id, lock);
	uint64 changes_before = bk_catalog_changes;

	if (table == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", id));
	if (RELATION_IS_OTHER_TEMP(table))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot access temporary tables of other sessions"));
	*dictionary = last.id == id ? last : describe(table);
	if (changes_before == bk_catalog_changes)
		last = *dictionary;
	dictionary->table = table;
}

void
bk_dictionary_close(BkDictionary *dictionary)
{
	relation_close(dictionary->table, NoLock);
}

void
bk_dictionary_check_right(Oid id, AclMode right)
{
	bk_require_relation(id);
	if (pg_class_aclcheck(id, GetUserId(), right) != ACLCHECK_OK &&
		pg_attribute_aclcheck_all(id, GetUserId(), right, ACLMASK_ALL) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(id));

	/* A hidden key could be neither reported nor numbered again. */
	if (check_enable_rls(id, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot use dictionary \"%s\" under row security", get_rel_name(id)),
				errhint("Use it as its owner, or disable row security on it."));
}

void
bk_dictionary_check_key_type(const BkDictionary *dictionary, Oid type)
{
	if (dictionary->key_type != type)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("dictionary \"%s\" has keys of type %s, not %s",
					   get_rel_name(dictionary->id), format_type_be(dictionary->key_type),
					   format_type_be(type)),
				errhint("Cast the key to %s.", format_type_be(dictionary->key_type)));
}

const BkEquality *
bk_key_equality(Oid key_type)
{
	static const BkEquality kinds[] = {BK_EQUALITY_WORD, BK_EQUALITY_UUID, BK_EQUALITY_VARLENA};

	return &kinds[key_type == INT8OID ? 0 : key_type == UUIDOID ? 1 : 2];
}
