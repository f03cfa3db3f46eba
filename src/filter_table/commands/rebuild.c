/*
 * bloom_table_rebuild() and bloom_table_refresh(). The old rows are deleted, not truncated, so that
 * probes go on meanwhile and older snapshots keep the filter of their rows.
 */
#include "prelude.h"

#include "access/table.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat/heap.h"
#include "filter_table/commands/attach.h"
#include "filter_table/deferred.h"
#include "filter_table/header.h"
#include "filter_table/commands/load.h"
#include "filter_table/commands/rebuild.h"
#include "filter_table/records.h"
#include "follow/build.h"
#include "follow/ddl.h"
#include "follow/leaves.h"
#include "scan/read/heap.h"
#include "server/catalog.h"

#include <math.h>

/* A filter that is sized for the keys that it finds has room for some more. */
#define HEADROOM 1.25
#define LEAST_CAPACITY 1000

#define REBUILD_RIGHTS (BK_TABLE_WRITE_RIGHTS | ACL_DELETE)

static bool
has_own_keys(Oid filter, const List *records)
{
	return bk_find_record(records, BK_RECORD_OWN_KEYS, InvalidOid) != NULL ||
		   bk_has_deferred_own_keys(filter);
}

static void
check_own_keys(Oid filter, const List *records, const BkRebuild *rebuild)
{
	bool has_lost_some = bk_find_record(records, BK_RECORD_LOSS, InvalidOid) != NULL;

	if (!rebuild->discards_keys &&
		(has_lost_some || (has_own_keys(filter, records) && !rebuild->may_keep_rows)))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("rebuilding filter table \"%s\" would drop keys", get_rel_name(filter)),
			errdetail("Some were added by hand or by a load, and not by an attached table."),
			errhint("Pass discard_keys => true.%s",
					has_lost_some ? "" : " CALL bloom_table_refresh() without a size keeps them."));
}

/* A table that has taken the name of a source is taken to be meant from now on. */
static void
follow_swapped_sources(Oid filter)
{
	ListCell *item, *link;

	foreach (item, bk_latest_records(&bk_filter(filter)->follower))
	{
		const char *column;
		Oid table = ((BkRecord *) lfirst(item))->kind == BK_RECORD_SOURCE
						? bk_table_of_record(lfirst(item), &column)
						: 0;
		bool is_followed = false;

		if (!OidIsValid(table) || get_rel_relkind(table) == RELKIND_VIEW ||
			get_attnum(table, column) <= 0)
			continue;
		foreach (link, bk_filter(filter)->follower.links)
			is_followed |=
				((BkLink *) lfirst(link))->source == table &&
				(((BkLink *) lfirst(link))->column == get_attnum(table, column) ||
				 ((BkLink *) lfirst(link))->number == ((BkRecord *) lfirst(item))->label);
		if (is_followed)
			continue;

		BkKeySource source = bk_attachable_source(filter, table, column);

		bk_link_source(filter, &source);
	}
}

static bool
has_header(Oid filter)
{
	BkFilterTable table;

	bk_filter_table_open(&table, filter, AccessShareLock, ACL_NO_RIGHTS);

	bool is_there = bk_header_read_latest(&table) == NULL;

	bk_filter_table_close(&table);
	return is_there;
}

static void
prepare(BkFollower *follower, void *argument)
{
	const BkRebuild *rebuild = argument;
	Oid filter = follower->relation;
	ListCell *item;

	if (follower->links != NIL && has_header(filter))
		bk_filter_kind.adopt(follower, bk_latest_records(follower));
	check_own_keys(filter, bk_latest_records(&bk_filter(filter)->follower), rebuild);
	follow_swapped_sources(filter);
	if (bk_filter(filter)->follower.links == NIL && !rebuild->discards_keys)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot rebuild filter table \"%s\", which is not attached",
					   get_rel_name(filter)),
				errdetail("A filter does not keep its keys."),
				errhint("discard_keys => true empties it. bloom_table_detach() makes it forget a "
						"table that is gone."));
	foreach (item, bk_filter(filter)->key_sources)
	{
		const BkKeySource *source = lfirst(item);
		ListCell *table;

		bk_require_readable(source);
		foreach (table, bk_table_tree(source->table))
			if (get_rel_relkind(lfirst_oid(table)) == RELKIND_RELATION &&
				!bk_is_captured(lfirst_oid(table)))
				bk_require_ownership(source->table);
	}
	bk_install_triggers(filter, &bk_filter_guards, "");
	bk_record_links(filter);
	bk_remove_old_leaves(&bk_filter(filter)->follower);
}

static bool
delete_page(const BkBatch *rows, BlockNumber page, const OffsetNumber *places, void *table)
{
	BkVector parts = bk_batch_column(rows, BK_COLUMN_PART);
	ItemPointerData row;

	for (int i = 0; i < rows->count; i++)
	{
		ItemPointerSet(&row, page, places[i]);
		if ((int32) parts.values[i] != BK_RECORD_PART && (int32) parts.values[i] != BK_TROUBLE_PART)
			bk_delete_row(table, &row, true);
	}
	pfree(parts.values);
	return true;
}

static void
start_anew(const BkFilter *filter, const List *leaves, Snapshot snapshot, const BkRebuild *rebuild)
{
	BkFilterTable table;

	bk_filter_table_open(&table, filter->follower.relation, RowExclusiveLock, ACL_NO_RIGHTS);

	bool has_shape = bk_header_read_latest(&table) == NULL;
	BkBloomShape old =
		has_shape ? table.shape
				  : (BkBloomShape){.capacity = LEAST_CAPACITY, .error = BK_BLOOM_DEFAULT_ERROR};
	double capacity = rebuild->capacity > 0 ? rebuild->capacity
					  : filter->key_sources == NIL
						  ? (double) old.capacity
						  : ceil(HEADROOM * bk_count_keys(filter->key_sources, leaves, snapshot));

	table.shape = bk_filter_table_shape(
		rebuild->capacity > 0 ? capacity
							  : Max(capacity, (double) Min(LEAST_CAPACITY, old.capacity)),
		rebuild->error > 0 ? rebuild->error : old.error);
	table.shape.key_type = filter->key_sources != NIL
							   ? ((BkKeySource *) linitial(filter->key_sources))->key_type
							   : old.key_type;
	if (!has_shape && rebuild->error == 0)
		ereport(NOTICE,
				errmsg("filter table \"%s\" has no record of its error rate, and is rebuilt for %g",
					   RelationGetRelationName(table.relation), old.error));
	bk_visit_heap(table.relation, snapshot, delete_page, table.relation);
	bk_header_write(&table);
	bk_filter_table_close(&table);
}

static void
fill(BkFollower *follower, const List *leaves, const List *records, Snapshot snapshot,
	 void *argument)
{
	const BkFilter *filter = (BkFilter *) follower;
	BkRebuild *rebuild = argument;
	ListCell *item;

	check_own_keys(follower->relation, records, rebuild);
	if (rebuild->discards_keys || !has_own_keys(follower->relation, records))
	{
		start_anew(filter, leaves, snapshot, rebuild);
		foreach (item, records)
			if (((BkRecord *) lfirst(item))->kind == BK_RECORD_OWN_KEYS)
				bk_delete_record(follower, lfirst(item));
	}
	if (filter->key_sources == NIL)
		return;

	BkLoad *load = bk_begin_load(follower->relation,
								 ((BkKeySource *) linitial(filter->key_sources))->key_type);

	bk_scan_keys(filter->key_sources, leaves, snapshot, bk_load_hashes, load);
	rebuild->keys = bk_finish_load(load);
}

void
bk_rebuild(Oid filter, BkRebuild *rebuild, bool may_commit)
{
	if (rebuild->discards_keys)
		bk_deferred_write(filter);
	bk_build(&(BkBuild){filter, &bk_filter_kind, may_commit, rebuild->discards_keys, prepare, fill,
						rebuild});
}

static BkRebuild
rebuild_of(FunctionCallInfo fcinfo)
{
	(void) bk_filter_table_shape(PG_ARGISNULL(1) ? LEAST_CAPACITY : PG_GETARG_FLOAT8(1),
								 PG_ARGISNULL(2) ? BK_BLOOM_DEFAULT_ERROR : PG_GETARG_FLOAT8(2));
	return (BkRebuild){PG_ARGISNULL(1) ? 0 : PG_GETARG_FLOAT8(1),
					   PG_ARGISNULL(2) ? 0 : PG_GETARG_FLOAT8(2),
					   .discards_keys = !PG_ARGISNULL(3) && PG_GETARG_BOOL(3)};
}

BK_FUNCTION(bk_bloom_table_rebuild)
{
	Oid filter = bk_managed_filter(fcinfo, "bloom_table_rebuild", REBUILD_RIGHTS);
	BkRebuild rebuild = rebuild_of(fcinfo);

	bk_rebuild(filter, &rebuild, false);
	PG_RETURN_INT64(rebuild.keys);
}

BK_FUNCTION(bk_bloom_table_refresh)
{
	Oid filter = bk_managed_filter(fcinfo, "bloom_table_refresh", REBUILD_RIGHTS);
	BkRebuild rebuild = rebuild_of(fcinfo);

	rebuild.may_keep_rows = rebuild.capacity == 0 && rebuild.error == 0;
	bk_rebuild(filter, &rebuild, bk_begin_procedure(fcinfo));
	bk_end_procedure();
	PG_RETURN_VOID();
}
