/* bloom_table_rebuild(), and the order in which it takes its locks. */
#include "prelude.h"

#include "access/table.h"
#include "access/xact.h"
#include "commands/tablecmds.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "maintain/filter_table/header.h"
#include "maintain/filter_table/links.h"
#include "maintain/filter_table/load.h"
#include "maintain/sql.h"

/* Several busy tables may never be free at once. After this many tries their writers are let be. */
#define TRIES_TO_STOP_WRITERS 8

/* A filter that has lost its header gets room for twice its rows, and at least for this many. */
#define LEAST_GUESSED_CAPACITY 1e6

typedef struct TableLock
{
	Oid table;
	LOCKMODE mode;
} TableLock;

static void
release_locks(List *held)
{
	ListCell *item;

	foreach (item, held)
	{
		const TableLock *lock = lfirst(item);

		UnlockRelationOid(lock->table, lock->mode);
	}
}

/* Adds the lock to `held` if it is free. Otherwise it becomes `busy`. */
static bool
try_lock(TableLock lock, List **held, TableLock *busy)
{
	if (!ConditionalLockRelationOid(lock.table, lock.mode))
	{
		*busy = lock;
		return false;
	}
	*held = lappend(*held, memcpy(palloc(sizeof(lock)), &lock, sizeof(lock)));
	return true;
}

static bool
try_all_locks(Oid filter, LOCKMODE source_mode, List **held, TableLock *busy)
{
	ListCell *item;

	if (!try_lock((TableLock){filter, ExclusiveLock}, held, busy))
		return false;

	List *links = bk_links(filter);

	foreach (item, links)
	{
		const BkLink *link = lfirst(item);

		/* The stronger lock is the one that enabling the trigger will take. */
		LOCKMODE mode = link->always_fires ? source_mode : ShareRowExclusiveLock;

		if (!try_lock((TableLock){link->table, mode}, held, busy))
			return false;
	}
	return true;
}

/*
 * Writers come to the filter and its sources in any order, so no fixed order of locks is safe. This
 * waits for one lock while it holds no other, and then takes the rest only if they are all free.
 *
 * It is the filter's lock that makes the rebuild correct. Stopping writers at the source as well
 * keeps them from waiting for it with rows or other filters locked, which this transaction may want
 * next. That is left out once this transaction has written, for a writer may then be waiting on it.
 */
static void
lock_filter_and_sources(Oid filter)
{
	bool has_written = TransactionIdIsValid(GetTopTransactionIdIfAny());
	TableLock busy = {filter, ExclusiveLock};

	for (int tries = 0;; tries++)
	{
		bool stops_writers = !has_written && tries < TRIES_TO_STOP_WRITERS;
		TableLock awaited = busy;
		List *held = list_make1(&awaited);

		CHECK_FOR_INTERRUPTS();
		LockRelationOid(awaited.table, awaited.mode);
		if (try_all_locks(filter, stops_writers ? ShareLock : AccessShareLock, &held, &busy))
			return;
		release_locks(held);
	}
}

/* Enables the links that were not, and returns a BkKeySource for each attached column. */
static List *
sources_to_reload(Oid filter)
{
	List *links = bk_links(filter);
	List *sources = NIL;
	ListCell *item;

	if (links == NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot rebuild filter table \"%s\", which is not attached",
					   get_rel_name(filter)),
				errdetail("A filter does not keep its keys."),
				errhint("Create a new one, and fill it with bloom_table_load()."));
	foreach (item, links)
	{
		const BkLink *link = lfirst(item);
		Relation relation = table_open(link->table, AccessShareLock);
		BkKeySource *source = palloc(sizeof(BkKeySource));

		/* An open cursor could still show rows that this transaction has since deleted. */
		CheckTableNotInUse(relation, "bloom_table_rebuild()");
		*source = bk_key_source(relation, link->column);
		table_close(relation, NoLock);
		bk_refuse_inheritance_parent(link->table);
		if (!link->is_inherited)
			sources = lappend(sources, source);
	}
	bk_links_enable(links);
	return sources;
}

static BkBloomShape
new_shape(FunctionCallInfo fcinfo, BkFilterTable *table, List *sources)
{
	bool has_shape = bk_header_read_latest(table) == NULL;
	double error = !PG_ARGISNULL(2) ? PG_GETARG_FLOAT8(2)
				   : has_shape      ? table->shape.error
									: BK_BLOOM_DEFAULT_ERROR;
	double capacity =
		!PG_ARGISNULL(1) ? PG_GETARG_FLOAT8(1)
		: has_shape      ? (double) table->shape.capacity
					: Max(LEAST_GUESSED_CAPACITY, 2.0 * (double) bk_count_source_keys(sources));
	BkBloomShape shape = bk_filter_table_shape(capacity, error);

	if (!has_shape && (PG_ARGISNULL(1) || PG_ARGISNULL(2)))
		ereport(
			NOTICE,
			errmsg("filter table \"%s\" has no record of its size, and is rebuilt for %.0f "
				   "keys at an error rate of %g",
				   RelationGetRelationName(table->relation), capacity, error),
			errhint("For another size, give bloom_table_rebuild() a capacity and an error rate."));
	shape.key_type = ((BkKeySource *) linitial(sources))->key_type;
	return shape;
}

/*
 * The filter's lock waits out every transaction that has added a key, so the load sees their rows,
 * and holds up later adds until the new shape is committed. The old rows are deleted, not
 * truncated, so that probes go on meanwhile and older snapshots keep the filter of their rows.
 */
BK_FUNCTION(bk_bloom_table_rebuild)
{
	BkFilterTable table;

	bk_require_filter_argument(fcinfo);
	bk_require_read_committed("bloom_table_rebuild");

	Oid filter = PG_GETARG_OID(0);

	bk_filter_table_check_rights(filter, BK_TABLE_WRITE_RIGHTS | ACL_DELETE);
	bk_filter_table_check_writable(filter);
	lock_filter_and_sources(filter);
	bk_begin_load(&table, filter, BK_TABLE_WRITE_RIGHTS | ACL_DELETE);

	List *sources = sources_to_reload(filter);

	table.shape = new_shape(fcinfo, &table, sources);
	bk_run_sql(psprintf("DELETE FROM ONLY %s", bk_relation_sql(filter)));
	bk_header_write(&table);
	PG_RETURN_INT64(bk_finish_load(&table, sources));
}
