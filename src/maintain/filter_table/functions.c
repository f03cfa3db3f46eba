/* The SQL functions that create, add to, probe and describe filter tables. */
#include "prelude.h"

#include "lib/qunique.h"
#include "utils/fmgrprotos.h"
#include "utils/rel.h"

#include "bloom/filter.h"
#include "bloom/hash_set.h"
#include "bloom/info.h"
#include "maintain/filter_table/links.h"
#include "maintain/filter_table/pending.h"
#include "maintain/filter_table/writer.h"
#include "common/value.h"

BK_FUNCTION(bk_bloom_table_create)
{
	BkBloomShape shape = bk_filter_table_shape(PG_GETARG_FLOAT8(1), PG_GETARG_FLOAT8(2));
	Oid id = bk_filter_table_define(PG_GETARG_TEXT_PP(0));
	BkFilterTable table;

	bk_filter_table_open(&table, id, RowExclusiveLock, ACL_NO_RIGHTS);
	table.shape = shape;
	bk_write_header(&table);
	bk_filter_table_close(&table);
	PG_RETURN_OID(id);
}

static void
open_to_read(BkFilterTable *table, Oid id)
{
	bk_filter_table_open(table, id, AccessShareLock, ACL_SELECT);
	bk_filter_table_read_header(table);
}

/* How many of the distinct, sorted hashes test absent. */
static int64
count_absent(Oid id, BkKeyType key_type, const uint64 *hashes, Size count)
{
	BkFilterTable table;
	uint8 bits[BK_PART_BYTES];
	int32 part_read = BK_HEADER_PART;
	int64 absent = 0;

	open_to_read(&table, id);
	bk_check_links(id);
	bk_bloom_check_key(table.shape.key_type, key_type, BK_BLOOM_PROBE);
	for (Size i = 0; i < count; i++)
	{
		int32 part = bk_part_of(&table.shape, hashes[i]);

		CHECK_FOR_INTERRUPTS();
		if (bk_pending_has(id, hashes[i]))
			continue;
		if (part != part_read)
			bk_part_read(&table, part_read = part, bits);
		absent += !bk_part_has(&table.shape, bits, hashes[i]);
	}
	bk_filter_table_close(&table);
	return absent;
}

BK_KEYED_FUNCTION(bk_bloom_table_contains_bigint, bk_bloom_table_contains_text,
				  bk_bloom_table_contains_uuid, bk_bloom_table_contains_bytea)
{
	uint64 hash = bk_key_hash(key_type, PG_GETARG_DATUM(1));

	PG_RETURN_BOOL(count_absent(PG_GETARG_OID(0), key_type, &hash, 1) == 0);
}

/* Adds even those that test present: the snapshot's filter may have been rebuilt since. */
static int64
add_hashes(Oid id, BkKeyType key_type, const uint64 *hashes, Size count)
{
	BkPendingKeys *pending = bk_pending_open(id, key_type);
	int64 absent = count_absent(id, key_type, hashes, count);

	bk_pending_add(pending, hashes, count);
	return absent;
}

BK_KEYED_FUNCTION(bk_bloom_table_add_bigint, bk_bloom_table_add_text, bk_bloom_table_add_uuid,
				  bk_bloom_table_add_bytea)
{
	uint64 hash = bk_key_hash(key_type, PG_GETARG_DATUM(1));

	PG_RETURN_BOOL(add_hashes(PG_GETARG_OID(0), key_type, &hash, 1) == 1);
}

static int
compare_hashes(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64));
}

BK_KEYED_FUNCTION(bk_bloom_table_add_many_bigint, bk_bloom_table_add_many_text,
				  bk_bloom_table_add_many_uuid, bk_bloom_table_add_many_bytea)
{
	Size count;
	uint64 *hashes = bk_key_hash_array(key_type, PG_GETARG_DATUM(1), &count);

	if (count == 0)
		PG_RETURN_INT64(0);
	bk_sort_hashes(hashes, count);
	count = qunique(hashes, count, sizeof(uint64), compare_hashes);
	PG_RETURN_INT64(add_hashes(PG_GETARG_OID(0), key_type, hashes, count));
}

static void
visit_with_pending(BkFilterTable *table, BkPartVisitor visit, void *argument)
{
	Size count;
	const uint64 *pending = bk_pending_list(RelationGetRelid(table->relation), &count);

	bk_filter_table_visit(table, pending, count, visit, argument);
}

static void
count_part(void *census, pg_attribute_unused() uint64 first_block, const uint8 *bits, uint64 blocks)
{
	bk_bloom_count(census, bits, blocks);
}

BK_FUNCTION(bk_bloom_table_info)
{
	BkFilterTable table;

	open_to_read(&table, PG_GETARG_OID(0));

	BkBloomCensus census = {.shape = table.shape};
	Datum bytes = DirectFunctionCall1(pg_total_relation_size, PG_GETARG_DATUM(0));

	visit_with_pending(&table, count_part, &census);
	bk_filter_table_close(&table);
	return bk_bloom_info_row(fcinfo, &census, DatumGetInt64(bytes));
}

static void
export_part(void *value, uint64 first_block, const uint8 *bits, uint64 blocks)
{
	memcpy(bk_bloom_cells(value) + first_block * BK_BLOOM_BLOCK_BYTES, bits,
		   blocks * BK_BLOOM_BLOCK_BYTES);
}

BK_FUNCTION(bk_bloom_table_export)
{
	BkFilterTable table;

	open_to_read(&table, PG_GETARG_OID(0));
	bk_check_links(PG_GETARG_OID(0));
	bk_check_size("bloom", (double) bk_bloom_value_bytes(&table.shape),
				  "Probe this filter where it is, with bloom_table_contains().", NULL);

	bytea *value = bk_bloom_make(&table.shape, NULL);

	visit_with_pending(&table, export_part, value);
	bk_filter_table_close(&table);
	PG_RETURN_BYTEA_P(value);
}
