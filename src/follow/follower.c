/* What each backend remembers of followers, and of the tables that they follow. */
#include "prelude.h"

#include "catalog/pg_class.h"
#include "storage/lmgr.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "follow/follower.h"
#include "follow/links.h"
#include "server/catalog.h"
#include "server/invalidation.h"

typedef struct FollowersOfTable
{
	Oid table;
	List *followers;
} FollowersOfTable;

static const BkFollowerKind *kinds[2];
static int kind_count;
static List *remembered;

/* A new link changes no table that it follows, so any change of the catalogs empties this. */
static HTAB *followers_by_table;
static MemoryContext table_memory;
static uint64 table_memory_changes;

static void
on_relation_change(Oid relation)
{
	ListCell *item;

	foreach (item, remembered)
	{
		BkFollower *follower = lfirst(item);

		if (!OidIsValid(relation) || relation == follower->relation ||
			list_member_oid(follower->relations, relation) ||
			list_member_oid(follower->sources, relation) ||
			list_member_oid(follower->tables, relation))
			follower->is_current = false;
	}
}

static void
on_object_change(Datum only_with_functions, pg_attribute_unused() int cache,
				 pg_attribute_unused() uint32 hash)
{
	ListCell *item;

	bk_catalog_changes++;
	foreach (item, remembered)
		if (!only_with_functions || ((BkFollower *) lfirst(item))->functions != 0)
			((BkFollower *) lfirst(item))->is_current = false;
}

void
bk_register_follower_kind(const BkFollowerKind *kind)
{
	Assert(kind_count < (int) lengthof(kinds));
	kinds[kind_count++] = kind;
	if (kind_count > 1)
		return;
	bk_on_relation_change(on_relation_change);
	CacheRegisterSyscacheCallback(PROCOID, on_object_change, true);
	CacheRegisterSyscacheCallback(OPEROID, on_object_change, true);
	CacheRegisterSyscacheCallback(TYPEOID, on_object_change, true);
	CacheRegisterSyscacheCallback(AUTHOID, on_object_change, false);
	CacheRegisterSyscacheCallback(AUTHMEMROLEMEM, on_object_change, false);
}

static BkFollower *
recall(Oid relation)
{
	ListCell *item;

	foreach (item, remembered)
	{
		BkFollower *follower = lfirst(item);

		if (!follower->is_current)
		{
			MemoryContextSetParent(follower->memory, TopTransactionContext);
			remembered = foreach_delete_current(remembered, item);
		}
		else if (follower->relation == relation)
			return follower;
	}
	return NULL;
}

static BkFollower *
read_catalogs(Oid relation, const BkFollowerKind *kind)
{
	BkFollower *follower = NULL;

	for (int i = 0; i < kind_count && follower == NULL; i++)
		if (kind == NULL || kind == kinds[i])
			follower = kinds[i]->load(relation);
	return follower;
}

/* Until it is remembered, a follower is in the caller's memory, so that an error frees it. */
static BkFollower *
load(Oid relation, const BkFollowerKind *kind)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit follower", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	BkFollower *follower;
	uint64 changes_before;

	/* No lock is held, so a command may commit between two of the reads. */
	do
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextReset(memory);
		changes_before = bk_catalog_changes;
		follower = read_catalogs(relation, kind);
		AcceptInvalidationMessages();
	} while (changes_before != bk_catalog_changes);
	if (follower != NULL)
	{
		follower->memory = memory;
		follower->is_current = true;
		MemoryContextSwitchTo(CacheMemoryContext);
		remembered = lappend(remembered, follower);
		MemoryContextSetParent(memory, CacheMemoryContext);
	}
	MemoryContextSwitchTo(caller);
	if (follower == NULL)
		MemoryContextDelete(memory);
	return follower;
}

BkFollower *
bk_follower(Oid relation, const BkFollowerKind *kind)
{
	BkFollower *follower = recall(relation);

	if (follower == NULL)
		return load(relation, kind);
	return kind == NULL || follower->kind == kind ? follower : NULL;
}

BkFollower *
bk_lock_follower(Oid relation, const BkFollowerKind *kind, LOCKMODE lock)
{
	BkFollower *follower;

	do
	{
		if ((follower = bk_follower(relation, kind)) == NULL)
			return NULL;
		LockRelationOid(follower->holder, lock);
	} while (!follower->is_current);
	return follower;
}

static List *
add_linked(List *followers, const List *links)
{
	ListCell *item;

	foreach (item, links)
	{
		const BkLink *link = lfirst(item);

		for (int i = 0; i < kind_count; i++)
		{
			Oid relation =
				strcmp(link->kind, kinds[i]->name) == 0 ? kinds[i]->of_holder(link->holder) : 0;

			if (OidIsValid(relation))
				followers = list_append_unique_oid(followers, relation);
		}
	}
	return followers;
}

static List *
find_followers(Oid table)
{
	List *ancestry = bk_table_ancestry(table);
	List *followers = NIL;
	ListCell *item;

	foreach (item, ancestry)
		followers = add_linked(followers, bk_links_to(lfirst_oid(item)));
	list_sort(followers, list_oid_cmp);
	return followers;
}

static void
forget_tables(void)
{
	if (table_memory == NULL)
		table_memory = AllocSetContextCreate(CacheMemoryContext, "bitkit followed tables",
											 ALLOCSET_SMALL_SIZES);
	followers_by_table = NULL;
	MemoryContextReset(table_memory);
	followers_by_table = hash_create("bitkit followed tables", 16,
									 &(HASHCTL){.keysize = sizeof(Oid),
												.entrysize = sizeof(FollowersOfTable),
												.hcxt = table_memory},
									 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	table_memory_changes = bk_catalog_changes;
}

List *
bk_followers_of(Oid table)
{
	if (followers_by_table == NULL || table_memory_changes != bk_catalog_changes)
		forget_tables();

	FollowersOfTable *known = hash_search(followers_by_table, &table, HASH_FIND, NULL);

	if (known != NULL)
		return list_copy(known->followers);

	List *followers = find_followers(table);
	MemoryContext caller = MemoryContextSwitchTo(table_memory);
	List *kept = list_copy(followers);

	MemoryContextSwitchTo(caller);
	known = hash_search(followers_by_table, &table, HASH_ENTER, NULL);
	known->followers = kept;
	return followers;
}

List *
bk_all_followers(void)
{
	return add_linked(NIL, bk_all_links());
}

const List *
bk_followed_tables(BkFollower *follower)
{
	if (follower->tables != NIL)
		return follower->tables;

	List *tables;
	uint64 changes_before;
	ListCell *item;

	do
	{
		changes_before = bk_catalog_changes;
		tables = NIL;
		foreach (item, follower->sources)
			tables = follower->reads_children ? list_concat(tables, bk_table_tree(lfirst_oid(item)))
											  : lappend_oid(tables, lfirst_oid(item));
	} while (changes_before != bk_catalog_changes);
	if (list_length(follower->sources) > 1)
		tables = list_concat_unique_oid(NIL, tables);

	MemoryContext caller = MemoryContextSwitchTo(follower->memory);

	follower->tables = list_copy(tables);
	MemoryContextSwitchTo(caller);
	return follower->tables;
}

List *
bk_followed_leaves(BkFollower *follower)
{
	List *leaves = NIL;
	ListCell *item;

	foreach (item, bk_followed_tables(follower))
		if (get_rel_relkind(lfirst_oid(item)) != RELKIND_PARTITIONED_TABLE)
			leaves = lappend_oid(leaves, lfirst_oid(item));
	return leaves;
}
