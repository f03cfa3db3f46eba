/* A column whose values are the keys of a filter table. */
#include "prelude.h"

#include "access/relation.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "bloom/shape.h"
#include "filter_table/source.h"
#include "follow/rows.h"
#include "server/catalog.h"

BkKeySource
bk_key_source(Oid table, AttrNumber column)
{
	Oid type, collation;
	int32 typmod;

	get_atttypetypmodcoll(table, column, &type, &typmod, &collation);

	BkKeySource source = {table, column, getBaseType(type),
						  bk_bloom_key_type_of(getBaseType(type))};

	if (OidIsValid(collation) && !get_collation_isdeterministic(collation))
		source.key_type = BK_KEY_NONE;
	return source;
}

BkKeySource
bk_require_key_source(Oid table, AttrNumber column)
{
	BkKeySource source = bk_key_source(table, column);
	const char *name = get_attname(table, column, false);

	if (bk_bloom_key_type_of(source.base_type) == BK_KEY_NONE)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of type %s cannot supply the keys of a filter", name,
					   format_type_be(get_atttype(table, column))),
				errdetail("Keys are integers, text, varchar, uuid or bytea."),
				errhint("Use a stored generated column that spells equal values alike."));
	if (source.key_type == BK_KEY_NONE)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" with a nondeterministic collation cannot supply the keys of "
					   "a filter",
					   name),
				errdetail("Values that it takes as equal would be different keys."),
				errhint("Use a stored generated column that spells equal values alike."));
	return source;
}

List *
bk_sources_in_leaf(const List *sources, Oid leaf)
{
	List *found = NIL;
	ListCell *item;

	foreach (item, sources)
	{
		BkKeySource source = *(BkKeySource *) lfirst(item);

		if (source.table != leaf && !list_member_oid(bk_table_ancestry(leaf), source.table))
			continue;
		if (source.table != leaf)
			source.column = get_attnum(leaf, get_attname(source.table, source.column, false));
		source.table = leaf;
		found = lappend(found, memcpy(palloc(sizeof(source)), &source, sizeof(source)));
	}
	return found;
}

int
bk_hash_rows(const BkKeySource *source, const BkBatch *rows, const BkBatch *old_rows,
			 uint64 *hashes)
{
	BkVector keys = bk_batch_column(rows, source->column);
	BkVector old = old_rows != NULL ? bk_batch_column(old_rows, source->column) : keys;
	int count = 0;

	for (int i = 0; i < rows->count; i++)
	{
		if (bk_vector_is_null(keys, i))
			continue;
		hashes[count] = bk_key_hash(source->key_type, keys.values[i]);
		count += old_rows == NULL || bk_vector_is_null(old, i) ||
				 bk_key_hash(source->key_type, old.values[i]) != hashes[count];
	}
	return count;
}

typedef struct KeyScan
{
	List *sources;
	BkHashSink sink;
	void *argument;
	MemoryContext scratch;
	bool goes_on;
} KeyScan;

static bool
scan_page(const BkBatch *rows, pg_attribute_unused() BlockNumber page,
		  pg_attribute_unused() const OffsetNumber *places, void *argument)
{
	KeyScan *scan = argument;
	uint64 hashes[MaxHeapTuplesPerPage];

	for (int i = 0; i < list_length(scan->sources) && scan->goes_on; i++)
	{
		MemoryContext caller = MemoryContextSwitchTo(scan->scratch);
		int count = bk_hash_rows(list_nth(scan->sources, i), rows, NULL, hashes);

		MemoryContextSwitchTo(caller);
		MemoryContextReset(scan->scratch);
		scan->goes_on = scan->sink(hashes, count, scan->argument);
	}
	return scan->goes_on;
}

void
bk_scan_keys(const List *sources, const List *leaves, Snapshot snapshot, BkHashSink sink,
			 void *argument)
{
	KeyScan scan = {
		NIL, sink, argument,
		AllocSetContextCreate(CurrentMemoryContext, "bitkit filter keys", ALLOCSET_DEFAULT_SIZES),
		true};

	for (int i = 0; i < list_length(leaves) && scan.goes_on; i++)
	{
		Relation table = try_relation_open(list_nth_oid(leaves, i), AccessShareLock);
		List *columns = NIL;
		ListCell *item;

		if (table == NULL)
			continue;
		scan.sources = bk_sources_in_leaf(sources, list_nth_oid(leaves, i));
		foreach (item, scan.sources)
			columns = lappend_int(columns, ((BkKeySource *) lfirst(item))->column);
		bk_visit_leaf(table, columns, snapshot, scan_page, &scan);
		relation_close(table, NoLock);
	}
	MemoryContextDelete(scan.scratch);
}
