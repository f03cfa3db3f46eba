/* bloom_table_load(), bloom_table_attach() and bloom_table_detach(). */
#include "prelude.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "filter_table/commands/attach.h"
#include "filter_table/header.h"
#include "filter_table/kind.h"
#include "filter_table/commands/load.h"
#include "filter_table/records.h"
#include "follow/build.h"
#include "follow/capture.h"
#include "follow/ddl.h"
#include "follow/leaves.h"
#include "follow/links.h"
#include "server/attempt.h"
#include "server/catalog.h"
#include "server/version.h"

Oid
bk_managed_filter(FunctionCallInfo fcinfo, const char *function, AclMode rights)
{
	BkFilterTable table;

	bk_require_update();
	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the filter table must not be null"));
	if (IsolationUsesXactSnapshot() && rights != ACL_NO_RIGHTS)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s() must run under READ COMMITTED", function),
				errdetail("It would miss rows committed since this transaction's snapshot."));
	bk_filter_table_check_writable(PG_GETARG_OID(0));
	bk_filter_table_open(&table, PG_GETARG_OID(0), AccessShareLock, rights);
	bk_filter_table_close(&table);
	bk_write_captured_rows();
	return PG_GETARG_OID(0);
}

static BkKeySource
source_named(Oid table, const char *column)
{
	bk_require_relation(table);
	table_close(table_open(table, AccessShareLock), NoLock);
	return bk_require_key_source(table, bk_find_column(table, column));
}

BK_FUNCTION(bk_bloom_table_load)
{
	Oid filter = PG_GETARG_OID(0);
	BkKeySource source = source_named(PG_GETARG_OID(1), text_to_cstring(PG_GETARG_TEXT_PP(2)));
	BkFilterTable table;

	bk_filter_table_check_writable(filter);
	bk_filter_table_open(&table, filter, RowExclusiveLock, BK_TABLE_WRITE_RIGHTS);
	bk_filter_table_close(&table);

	BkLoad *load = bk_begin_load(filter, source.key_type);

	bk_load_column(load, &source);

	int64 keys = bk_finish_load(load);

	if (keys > 0)
		bk_note_own_keys(&bk_filter(filter)->follower);
	PG_RETURN_INT64(keys);
}

static void
check_table(Oid filter, Oid table)
{
	char kind = get_rel_relkind(table), persistence = get_rel_persistence(filter);

	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot attach a filter to \"%s\", which is not a table", get_rel_name(table)),
			errhint("bloom_table_load() reads it once, without following its changes."));
	if (filter == table)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot attach a filter table to itself"));
	if (persistence != RELPERSISTENCE_PERMANENT && persistence != get_rel_persistence(table))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot attach a temporary or unlogged filter table to a table that may "
					   "outlast it"));

	BkFollower follower = {&bk_filter_kind, .holder = filter, .sources = list_make1_oid(table),
						   .allows_unlogged = true, .reads_children = true};

	bk_require_followable(&follower, bk_table_tree(table));
}

static const BkLink *
link_to(Oid filter, Oid table, AttrNumber column)
{
	ListCell *item;

	foreach (item, bk_filter(filter)->follower.links)
		if (((BkLink *) lfirst(item))->source == table &&
			((BkLink *) lfirst(item))->column == column)
			return lfirst(item);
	return NULL;
}

BkKeySource
bk_attachable_source(Oid filter, Oid table, const char *column)
{
	bk_require_ownership(table);
	check_table(filter, table);

	BkKeySource source = source_named(table, column);

	column = get_attname(table, source.column, false);
	if (get_attgenerated(table, source.column) == 'v')
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot attach a filter to virtual column \"%s\"", column),
				errhint("Make the column STORED."));
	if (link_to(filter, table, source.column) != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("filter table \"%s\" is already attached to column \"%s\" of \"%s\"",
					   get_rel_name(filter), column, get_rel_name(table)));
	bk_require_readable(&source);
	return source;
}

static void
record_link(Oid filter, const BkLink *link)
{
	BkFollower *follower = &bk_filter(filter)->follower;
	const char *name = bk_source_name(link->source, link->column);
	bool is_recorded = false;
	ListCell *item;

	foreach (item, bk_latest_records(follower))
	{
		const BkRecord *record = lfirst(item);

		if (record->kind != BK_RECORD_SOURCE || record->label != link->number)
			continue;
		if (!is_recorded && strcmp(record->detail, name) == 0)
			is_recorded = true;
		else
			bk_delete_record(follower, record);
	}
	if (!is_recorded)
		bk_add_record(follower,
					  (BkRecord){BK_RECORD_SOURCE, .label = link->number, .detail = name});
}

/* `table` is InvalidOid for any. Returns whether there were any. */
static bool
forget_lost_links(Oid filter, Oid table)
{
	BkFollower *follower = &bk_filter(filter)->follower;
	bool has_forgotten = false;
	ListCell *item, *link;

	foreach (item, bk_latest_records(follower))
	{
		const BkRecord *record = lfirst(item);
		bool is_lost =
			record->kind == BK_RECORD_SOURCE &&
			(!OidIsValid(table) || bk_table_of_record(record, &(const char *){NULL}) == table);

		foreach (link, follower->links)
			is_lost &= ((BkLink *) lfirst(link))->number != record->label;
		if (is_lost)
			has_forgotten |= bk_delete_record(follower, record);
	}
	return has_forgotten;
}

void
bk_record_links(Oid filter)
{
	ListCell *item;

	forget_lost_links(filter, InvalidOid);
	foreach (item, bk_filter(filter)->follower.links)
		record_link(filter, lfirst(item));
}

/* The table comes first, as it does for writers. */
void
bk_make_link(Oid filter, const BkKeySource *source)
{
	BkFollower unlinked = {&bk_filter_kind,
						   .holder = filter,
						   .sources = list_make1_oid(source->table),
						   .tables = bk_table_tree(source->table),
						   .allows_unlogged = true,
						   .reads_children = true};

	bk_capture_leaves(&unlinked);
	bk_lock_politely(list_make1_oid(filter), ShareRowExclusiveLock);
	bk_install_triggers(filter, &bk_filter_guards, "");
	bk_create_link(&bk_filter_kind, filter, source->table, source->column);
}

void
bk_link_source(Oid filter, const BkKeySource *source)
{
	bk_make_link(filter, source);
	record_link(filter, link_to(filter, source->table, source->column));
	bk_remove_old_leaves(&bk_filter(filter)->follower);
	bk_stamp_functions(&bk_filter(filter)->follower,
					   bk_latest_records(&bk_filter(filter)->follower));
}

/* The link is made last, since that holds up whoever else adds to the filter. */
int64
bk_attach(Oid filter, const BkKeySource *source)
{
	List *tables = bk_lock_out_writers(source->table), *leaves = NIL;
	BkLoad *load = bk_begin_load(filter, source->key_type);
	Snapshot latest = RegisterSnapshot(GetLatestSnapshot());
	ListCell *item;

	foreach (item, tables)
		if (get_rel_relkind(lfirst_oid(item)) != RELKIND_PARTITIONED_TABLE)
			leaves = lappend_oid(leaves, lfirst_oid(item));
	bk_scan_keys(list_make1((void *) source), leaves, latest, bk_load_hashes, load);
	UnregisterSnapshot(latest);

	int64 keys = bk_finish_load(load);

	/* A leaf that it follows for another column too stays as proved or unproved as it is. */
	leaves = list_difference_oid(leaves, bk_followed_tables(&bk_filter(filter)->follower));
	bk_link_source(filter, source);
	bk_restamp_leaves(&bk_filter(filter)->follower, leaves);
	return keys;
}

/* Whatever keys a filter has before its first link came from no source, with or without a record of
 * that. */
static void
note_earlier_keys(Oid filter)
{
	BkFollower *follower = &bk_filter(filter)->follower;
	BkFilterTable table;

	bk_filter_table_open(&table, filter, AccessShareLock, ACL_NO_RIGHTS);
	if (follower->links == NIL &&
		bk_find_record(bk_latest_records(follower), BK_RECORD_FUNCTIONS, InvalidOid) == NULL &&
		bk_header_read_latest(&table) == NULL && table.shape.key_type != BK_KEY_NONE)
		bk_note_own_keys(follower);
	bk_filter_table_close(&table);
}

BK_FUNCTION(bk_bloom_table_attach)
{
	Oid filter =
		bk_managed_filter(fcinfo, "bloom_table_attach", BK_TABLE_WRITE_RIGHTS | ACL_TRIGGER);
	BkKeySource source =
		bk_attachable_source(filter, PG_GETARG_OID(1), text_to_cstring(PG_GETARG_TEXT_PP(2)));
	BkFilterTable table;

	note_earlier_keys(filter);
	if (PG_GETARG_BOOL(3))
		PG_RETURN_INT64(bk_attach(filter, &source));
	bk_filter_table_open(&table, filter, RowExclusiveLock, ACL_NO_RIGHTS);
	(void) bk_header_prepare_for_keys(&table, source.key_type);
	bk_filter_table_close(&table);
	bk_link_source(filter, &source);
	bk_add_record(&bk_filter(filter)->follower, (BkRecord){.kind = BK_RECORD_UNFILLED});
	PG_RETURN_INT64(0);
}

/* A NULL table or column stands for all. */
BK_FUNCTION(bk_bloom_table_detach)
{
	Oid filter = bk_managed_filter(fcinfo, "bloom_table_detach", ACL_NO_RIGHTS);
	Oid table = PG_ARGISNULL(1) ? InvalidOid : PG_GETARG_OID(1);
	bool owns_filter = has_privs_of_role(GetUserId(), bk_relation_owner(filter)),
		 has_detached = false;
	List *links = bk_filter(filter)->follower.links, *tables = NIL;
	ListCell *item;

	if (PG_ARGISNULL(1) && !PG_ARGISNULL(2))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a column to detach from needs its table"));
	if (!PG_ARGISNULL(1))
		bk_require_relation(table);
	if (owns_filter ||
		(OidIsValid(table) && has_privs_of_role(GetUserId(), bk_relation_owner(table))))
		has_detached = forget_lost_links(filter, table);
	foreach (item, links)
	{
		const BkLink *link = lfirst(item);
		ListCell *record;

		if ((OidIsValid(table) && link->source != table) ||
			(!PG_ARGISNULL(2) &&
			 link->column != bk_find_column(table, text_to_cstring(PG_GETARG_TEXT_PP(2)))))
			continue;
		if (!owns_filter)
			bk_require_ownership(link->source);
		tables = list_concat(tables, bk_table_tree(link->source));
		bk_lock_politely(lappend_oid(bk_table_tree(link->source), filter), AccessExclusiveLock);
		foreach (record, bk_latest_records(&bk_filter(filter)->follower))
			if (((BkRecord *) lfirst(record))->kind == BK_RECORD_SOURCE &&
				((BkRecord *) lfirst(record))->label == link->number)
				bk_delete_record(&bk_filter(filter)->follower, lfirst(record));
		bk_drop_trigger(link->trigger);
		CommandCounterIncrement();
		has_detached = true;
	}
	if (!has_detached)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("filter table \"%s\" is not attached%s", get_rel_name(filter),
					   links == NIL ? "" : " there"));
	bk_remove_old_leaves(&bk_filter(filter)->follower);
	bk_end_unused_capture(tables);
	/* What was wrong with its links no longer matters once it has none. */
	foreach (item, bk_filter(filter)->follower.links == NIL
					   ? bk_latest_records(&bk_filter(filter)->follower)
					   : NIL)
		if (((BkRecord *) lfirst(item))->kind == BK_RECORD_UNFILLED)
			bk_delete_record(&bk_filter(filter)->follower, lfirst(item));
	PG_RETURN_VOID();
}
