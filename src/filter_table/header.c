/*
 * The header rows of a filter table, which hold its shape.
 *
 * There is usually one. A session that must change it while another has it locked adds a second,
 * and so does restoring data into a table that was already created. They count as their union.
 */
#include "prelude.h"

#include "access/htup_details.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "filter_table/header.h"
#include "filter_table/parts/rows.h"

/* The first byte of a header row. Each version's rows are valid in the next. */
#define TABLE_VERSION 2

static const char no_header[] =
	"It has no header row, as after a schema-only restore or a TRUNCATE.";

static const char *
read_row(TupleTableSlot *row, BkBloomShape *shape)
{
	Size size;
	const uint8 *data = bk_row_data(row, &size);

	if (size != sizeof(*shape))
		return "Its header row has the wrong length.";
	memcpy(shape, data, sizeof(*shape));
	if (shape->version == TABLE_VERSION)
		shape->version = BK_BLOOM_VERSION;
	if (bk_bloom_is_imported(shape))
		return "Its header row names the wrong hash function.";
	return bk_bloom_shape_fault(shape, BK_BLOOM_PLAIN);
}

const char *
bk_header_read(BkRowCursor *cursor, TransactionId *author)
{
	int count = 0;
	BkBloomShape united = {0}, shape;

	bk_cursor_seek(cursor, BK_HEADER_PART, BK_HEADER_PART);
	for (; bk_cursor_next(cursor, BK_HEADER_PART); count++)
	{
		const char *fault = read_row(cursor->row, &shape);

		if (fault != NULL)
			return fault;
		if (count > 0 && !bk_bloom_can_combine(&united, &shape))
			return "It has the header rows of two different filters, as after restoring the data "
				   "of one into the "
				   "other.";
		united = count > 0 ? bk_bloom_common_shape(&united, &shape, "unite") : shape;
		*author = bk_row_author(cursor->row);
	}
	cursor->table->shape = united;
	return count == 0 ? no_header : NULL;
}

const char *
bk_header_read_latest(BkFilterTable *table)
{
	BkRowCursor cursor;

	if (table->index == NULL)
		return "It has no primary key.";
	bk_cursor_open(&cursor, table, SnapshotSelf);

	const char *fault = bk_header_read(&cursor, &(TransactionId){0});

	/* SnapshotSelf can miss a header whose replacement commits during the scan. */
	if (fault == no_header)
	{
		bk_cursor_close(&cursor);
		bk_cursor_open(&cursor, table, SnapshotSelf);
		fault = bk_header_read(&cursor, &(TransactionId){0});
	}
	bk_cursor_close(&cursor);
	return fault;
}

/* Every probe reads all header rows, so the new one replaces those that no other writer holds. */
void
bk_header_write(BkFilterTable *table)
{
	BkBloomShape stored = table->shape;
	BkRowWriter writer;
	BkRowCursor cursor;

	stored.version = TABLE_VERSION;
	bk_rows_begin(&writer, table);
	bk_cursor_open(&cursor, table, SnapshotSelf);
	bk_cursor_seek(&cursor, BK_HEADER_PART, BK_HEADER_PART);
	while (bk_cursor_next(&cursor, BK_HEADER_PART))
		(void) bk_rows_delete(&writer, &cursor.row->tts_tid);
	bk_cursor_close(&cursor);
	bk_rows_store(&writer, false, BK_HEADER_PART, &stored, sizeof(stored));
	bk_rows_end(&writer);
}

/*
 * Holds a claim on a key type until the transaction ends. Claims on one type do not conflict, and a
 * claim on another is an error, not a wait.
 */
static void
claim_key_type(BkFilterTable *table, BkKeyType key_type)
{
	Oid id = RelationGetRelid(table->index);
	LOCKTAG lock;

	SET_LOCKTAG_OBJECT(lock, MyDatabaseId, RelationRelationId, id, key_type);
	(void) LockAcquire(&lock, RowExclusiveLock, false, false);
	for (BkKeyType other = BK_KEY_NONE + 1; other <= BK_KEY_LAST; other++)
	{
		if (other == key_type)
			continue;
		SET_LOCKTAG_OBJECT(lock, MyDatabaseId, RelationRelationId, id, other);
		if (LockAcquire(&lock, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
			bk_bloom_refuse_key(other, key_type, BK_BLOOM_ADD);
		LockRelease(&lock, ShareLock, false);
	}
}

const char *
bk_header_prepare_for_keys(BkFilterTable *table, BkKeyType key_type)
{
	const char *fault = bk_header_read_latest(table);

	if (fault == NULL && table->shape.key_type == BK_KEY_NONE)
	{
		claim_key_type(table, key_type);
		/* Another claim may have been committed in between. */
		fault = bk_header_read_latest(table);
	}
	if (fault != NULL)
		return fault;
	bk_bloom_check_key(table->shape.key_type, key_type, BK_BLOOM_ADD);
	if (table->shape.key_type == BK_KEY_NONE)
	{
		table->shape.key_type = key_type;
		bk_header_write(table);
	}
	return NULL;
}
