/* Checking and stamping the tables that hold a source's rows. */
#include "prelude.h"

#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "common/hashfn.h"
#include "optimizer/optimizer.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat/engines.h"
#include "compat/timescale.h"
#include "follow/chunks.h"
#include "follow/leaves.h"
#include "follow/triggers.h"
#include "server/catalog.h"
#include "server/invalidation.h"
#include "server/plan.h"
#include "server/sql.h"

/*
 * TimescaleDB copies the row triggers to a new chunk as text. To print the constant in one of them,
 * the session has to load this module, which then sees the chunk arrive.
 */
static const BkTriggerSet capture = {
	"bitkit_capture", (const BkTriggerSpec[]){
						  {"bitkit_insert", "AFTER INSERT", "FOR EACH ROW",
						   "WHEN (%s.bitkit_inserted(new.tableoid, new.ctid))"},
						  {"bitkit_update", "AFTER UPDATE", "FOR EACH ROW",
						   "WHEN (%s.bitkit_updated(new.tableoid, old.ctid, new.ctid))"},
						  {"bitkit_delete", "AFTER DELETE", "FOR EACH ROW",
						   "WHEN (%1$s.bitkit_deleted(old.tableoid, old.ctid) AND "
						   "'-'::%1$s.bitkit_relation IS NOT NULL)"},
						  {"bitkit_before_truncate", "BEFORE TRUNCATE", "FOR EACH STATEMENT", NULL},
						  {"bitkit_truncate", "AFTER TRUNCATE", "FOR EACH STATEMENT", NULL},
						  {0}}};

/* TRUNCATE of a compressed chunk fires only the triggers of the table with its compressed rows. */
static const BkTriggerSet compressed_capture = {
	"bitkit_capture", (const BkTriggerSpec[]){
						  {"bitkit_truncate", "AFTER TRUNCATE", "FOR EACH STATEMENT", NULL}, {0}}};

/* A leaf that was in order when it was last looked at. */
typedef struct SoundLeaf
{
	Oid id;
	uint64 stamp;
	bool is_unlogged;
	bool is_child; /* by plain inheritance */
	bool is_chunk;
	uint64 compression; /* the stamp of its compressed rows */
	uint64 compression_read_at;
} SoundLeaf;

static HTAB *sound_leaves;

static void
forget_leaf(Oid relation)
{
	if (sound_leaves != NULL && OidIsValid(relation))
		hash_search(sound_leaves, &relation, HASH_REMOVE, NULL);
	else if (sound_leaves != NULL)
	{
		hash_destroy(sound_leaves);
		sound_leaves = NULL;
	}
}

void
bk_leaves_init(void)
{
	bk_on_relation_change(forget_leaf);
	bk_chunks_init();
	bk_new_chunks_init();
}

static const char *
storage_fault(const BkFollower *follower, Form_pg_class table)
{
	const char *engine = bk_is_hypertable(table->oid) ? bk_hypertable_fault(table->oid)
													  : bk_engine_fault(table->oid);
	bool is_source = list_member_oid(follower->sources, table->oid);

	if (engine != NULL)
		return engine;

	/* TimescaleDB deletes compressed rows without a trigger unless the hypertable has one too. */
	if (is_source && bk_is_chunk(table->oid))
		return "is a chunk, which can be followed only through its hypertable";
	if (!is_source && !table->relispartition && !bk_is_chunk(table->oid))
		return "inherits from a followed table";
	if (table->relpersistence == RELPERSISTENCE_TEMP &&
		!isTempNamespace(get_rel_namespace(follower->holder)))
		return "is temporary";
	if (table->relkind == RELKIND_PARTITIONED_TABLE)
		return follower->reads_children ? NULL : "is partitioned, and has ONLY before it";
	if (table->relkind != RELKIND_RELATION || table->relam != HEAP_TABLE_AM_OID)
		return "is not an ordinary table";
	if (table->relpersistence == RELPERSISTENCE_UNLOGGED && !follower->allows_unlogged)
		return "is unlogged, so a crash would empty it unnoticed";
	return NULL;
}

const char *
bk_table_fault(const BkFollower *follower, Oid table)
{
	HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
	const char *fault =
		row != NULL ? storage_fault(follower, (Form_pg_class) GETSTRUCT(row)) : NULL;

	return fault != NULL ? psprintf("\"%s\" %s.", get_rel_name(table), fault) : NULL;
}

/* An extension that keeps a table's rows somewhere else has to plan its scans too. */
static bool
has_foreign_plan(Oid table)
{
	if (bk_is_hypertable(table) || bk_is_chunk(table))
		return false;

	Query *query = bk_select_from(table, false);
	const Plan *plan = planner(query, "", 0, NULL)->planTree;

	return !IsA(plan, SeqScan) && !IsA(plan, IndexOnlyScan) && !IsA(plan, BitmapHeapScan) &&
		   !IsA(plan, IndexScan) && !IsA(plan, Result);
}

void
bk_require_followable(const BkFollower *follower, const List *tables)
{
	ListCell *item;

	foreach (item, tables)
	{
		Oid table = lfirst_oid(item);
		const char *fault = bk_table_fault(follower, table);

		if (fault == NULL && get_rel_relkind(table) == RELKIND_RELATION && has_foreign_plan(table))
			fault = psprintf("Another extension reads \"%s\" in its own way.", get_rel_name(table));
		if (fault != NULL)
			ereport(ERROR,
					errcode(bk_engine_fault(table) != NULL ? ERRCODE_FEATURE_NOT_SUPPORTED
														   : follower->kind->refusal),
					errmsg("a %s cannot follow \"%s\"", follower->kind->noun, get_rel_name(table)),
					errdetail("%s", fault),
					errhint("Use a table or a hypertable that is logged, and has no "
							"inheritance children or foreign partitions.%s",
							follower->allows_unlogged &&
									get_rel_persistence(table) == RELPERSISTENCE_TEMP
								? " A temporary filter table would do too."
								: ""));
	}
}

/* A partition that was detached and attached again has a new row here. */
static uint64
mix_parents(Oid table, uint64 stamp)
{
	List *ancestry = bk_table_ancestry(table);
	ListCell *item, *link;

	foreach (item, ancestry)
	{
		List *rows = bk_catalog_rows_by_oid(InheritsRelationId, InheritsRelidSeqnoIndexId,
											Anum_pg_inherits_inhrelid, lfirst_oid(item));

		foreach (link, rows)
			if (!((Form_pg_inherits) GETSTRUCT((HeapTuple) lfirst(link)))->inhdetachpending)
				stamp = hash_combine64(
					stamp, HeapTupleHeaderGetRawXmin(((HeapTuple) lfirst(link))->t_data));
	}
	return stamp;
}

static void
remember_leaf(SoundLeaf leaf)
{
	if (sound_leaves == NULL)
		sound_leaves = hash_create(
			"bitkit leaves", 16, &(HASHCTL){.keysize = sizeof(Oid), .entrysize = sizeof(SoundLeaf)},
			HASH_ELEM | HASH_BLOBS);
	*(SoundLeaf *) hash_search(sound_leaves, &leaf.id, HASH_ENTER, NULL) = leaf;
}

/* A change to the compressed table is not announced for its chunk, so any change outdates this. */
static uint64
with_compression(const SoundLeaf *known)
{
	SoundLeaf leaf = *known;
	uint64 changes_before = bk_catalog_changes;

	if (leaf.is_chunk && leaf.compression_read_at != changes_before + 1)
	{
		leaf.compression = bk_mix_storage(bk_compressed_table(leaf.id), 0);
		leaf.compression_read_at = changes_before + 1;
		if (changes_before == bk_catalog_changes)
			remember_leaf(leaf);
	}
	return leaf.stamp + leaf.compression;
}

static uint64
own_stamp(const BkFollower *follower, Oid leaf, const char **fault)
{
	const SoundLeaf *known =
		sound_leaves != NULL ? hash_search(sound_leaves, &leaf, HASH_FIND, NULL) : NULL;
	uint64 changes_before = bk_catalog_changes;
	uint64 stamp = 0;

	*fault = NULL;
	if (known != NULL && (!known->is_unlogged || follower->allows_unlogged) &&
		!(list_member_oid(follower->sources, leaf) ? known->is_chunk : known->is_child))
		return with_compression(known);
	if ((*fault = bk_table_fault(follower, leaf)) != NULL ||
		(*fault = bk_check_triggers(leaf, &capture, &stamp)) != NULL)
		return 0;

	bool is_chunk = bk_is_chunk(leaf);
	SoundLeaf found = {leaf, mix_parents(leaf, stamp),
					   get_rel_persistence(leaf) != RELPERSISTENCE_PERMANENT,
					   !get_rel_relispartition(leaf) && !is_chunk, .is_chunk = is_chunk};

	if (changes_before == bk_catalog_changes)
		remember_leaf(found);
	return with_compression(&found);
}

int64
bk_follower_identity(const BkFollower *follower)
{
	return (int64) hash_combine64(GetSystemIdentifier(), follower->relation);
}

uint64
bk_leaf_stamp(const BkFollower *follower, Oid leaf, const char **fault)
{
	uint64 words[] = {own_stamp(follower, leaf, fault), follower->stamp,
					  bk_follower_identity(follower)};

	return hash_bytes_extended((const unsigned char *) words, sizeof(words), 0);
}

uint64 *
bk_leaf_stamps(const BkFollower *follower, const List *leaves)
{
	uint64 *stamps = palloc(list_length(leaves) * sizeof(uint64));
	const char *fault;

	for (int i = 0; i < list_length(leaves); i++)
		stamps[i] = bk_leaf_stamp(follower, list_nth_oid(leaves, i), &fault);
	return stamps;
}

void
bk_start_capture(Oid leaf)
{
	bk_install_triggers(leaf, &capture,
						quote_identifier(get_namespace_name(bk_extension_schema())));
}

bool
bk_is_captured(Oid leaf)
{
	return bk_check_triggers(leaf, &capture, &(uint64){0}) == NULL;
}

bool
bk_has_copied_capture(Oid leaf)
{
	return bk_has_default_row_triggers(leaf, &capture);
}

/* It does not wait for writers, since the chunk's stamp shows a truncation too. */
void
bk_watch_compressed_rows(Oid leaf)
{
	Oid table = bk_compressed_table(leaf);

	if (OidIsValid(table) && bk_check_triggers(table, &compressed_capture, &(uint64){0}) != NULL &&
		ConditionalLockRelationOid(table, ShareRowExclusiveLock) && get_rel_name(table) != NULL)
		bk_install_triggers(table, &compressed_capture, "");
}

static bool
is_followed(Oid table)
{
	return bk_followers_of(table) != NIL ||
		   (OidIsValid(table = bk_chunk_compressed_into(table)) && bk_followers_of(table) != NIL);
}

static void
end_capture_if_unused(Oid table)
{
	if (!OidIsValid(table) || is_followed(table))
		return;

	/* Another session may be removing them too, or adding a follower. */
	LockRelationOid(table, AccessExclusiveLock);
	if (!is_followed(table))
		bk_remove_triggers(table, &capture);
}

void
bk_end_unused_capture(const List *tables)
{
	ListCell *item;

	foreach (item, tables)
	{
		end_capture_if_unused(lfirst_oid(item));
		end_capture_if_unused(bk_compressed_table(lfirst_oid(item)));
	}
}

List *
bk_captured_tables(void)
{
	List *triggers = bk_triggers_calling(capture.function);
	List *tables = NIL;
	ListCell *item;

	foreach (item, triggers)
		tables = lappend_oid(tables, bk_trigger_form(lfirst(item))->tgrelid);
	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	return tables;
}
