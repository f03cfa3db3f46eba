/*
 * The header rows of a filter table, which hold its shape.
 *
 * There is usually one. A session that must change it while another has it locked adds a second,
 * and so does restoring data into a table that was already created. They count as their union.
 */
#include "prelude.h"

#include "catalog/pg_class.h"
#include "storage/lock.h"
#include "utils/snapmgr.h"

#include "maintain/filter_table/header.h"
#include "maintain/filter_table/rows.h"

/*
 * The first byte of a header row. The 1.0 library would overlook loose rows and call their keys
 * absent, so a table that may have any carries a version that it refuses.
 */
#define VERSION_WITHOUT_LOOSE_ROWS 1
#define VERSION_WITH_LOOSE_ROWS 2

static const char no_header[] =
	"It has no header row, as after a schema-only restore or a TRUNCATE.";

typedef struct Header
{
	BkBloomShape shape;
	int rows;
	uint8 version; /* the highest among them */
} Header;

static const char *
read_row(TupleTableSlot *row, BkBloomShape *shape, uint8 *version)
{
	Size size;
	const uint8 *data = bk_row_data(row, &size);

	if (size != sizeof(*shape))
		return "Its header row has the wrong length.";
	memcpy(shape, data, sizeof(*shape));
	*version = shape->version;
	if (shape->version == VERSION_WITH_LOOSE_ROWS)
		shape->version = VERSION_WITHOUT_LOOSE_ROWS;
	if (bk_bloom_is_imported(shape))
		return "Its header row names the wrong hash function.";
	return bk_bloom_shape_fault(shape, BK_BLOOM_PLAIN);
}

/* Returns NULL, `no_header` or another sentence on what is wrong. */
static const char *
read_rows(BkRowCursor *cursor, Header *header)
{
	*header = (Header){0};
	bk_cursor_seek(cursor, BK_HEADER_PART, BK_HEADER_PART);
	while (bk_cursor_next(cursor, BK_HEADER_PART))
	{
		BkBloomShape shape;
		uint8 version;
		const char *fault = read_row(cursor->row, &shape, &version);

		if (fault != NULL)
			return fault;
		if (header->rows++ == 0)
			header->shape = shape;
		else if (bk_bloom_can_combine(&header->shape, &shape))
			header->shape = bk_bloom_common_shape(&header->shape, &shape, "unite");
		else
			return "It has the header rows of two different filters, as after restoring the data "
				   "of one into the other.";
		header->version = Max(header->version, version);
	}
	return header->rows == 0 ? no_header : NULL;
}

static const char *
read_under(BkFilterTable *table, Snapshot snapshot, Header *header)
{
	BkRowCursor cursor;

	bk_cursor_open(&cursor, table, snapshot);

	const char *fault = read_rows(&cursor, header);

	bk_cursor_close(&cursor);
	return fault;
}

static const char *
read_latest(BkFilterTable *table, Header *header)
{
	if (table->index == NULL)
		return "It has no primary key.";

	const char *fault = read_under(table, SnapshotSelf, header);

	/* SnapshotSelf can miss a header whose replacement commits during the scan. */
	if (fault == no_header)
		fault = read_under(table, SnapshotSelf, header);
	if (fault == NULL)
		table->shape = header->shape;
	return fault;
}

const char *
bk_header_read_latest(BkFilterTable *table)
{
	Header header;

	return read_latest(table, &header);
}

void
bk_refuse_old_snapshot(const BkFilterTable *table)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("filter table \"%s\" is newer than this transaction's snapshot",
				   RelationGetRelationName(table->relation)),
			errhint("Retry the transaction."));
}

void
bk_header_read(BkRowCursor *cursor)
{
	BkFilterTable *table = cursor->table;
	Header header;
	const char *fault = read_rows(cursor, &header);

	if (fault == no_header && bk_header_read_latest(table) == NULL)
		bk_refuse_old_snapshot(table);
	if (fault != NULL)
		bk_filter_table_report_damage(table, fault);
	table->shape = header.shape;

	/* This transaction may be adding keys of a type that another has recorded since. */
	if (table->shape.key_type == BK_KEY_NONE && read_under(table, SnapshotSelf, &header) == NULL)
		table->shape.key_type = header.shape.key_type;
}

/* A scan under the snapshot itself would take a predicate lock. */
bool
bk_header_matches_snapshot(BkFilterTable *table)
{
	BkRowCursor cursor;
	BkBloomShape seen;
	uint8 version;
	bool matches = false;

	bk_cursor_open(&cursor, table, SnapshotAny);
	bk_cursor_seek(&cursor, BK_HEADER_PART, BK_HEADER_PART);
	while (!matches && bk_cursor_next(&cursor, BK_HEADER_PART))
		matches = bk_rows_caller_sees(table, cursor.row) &&
				  read_row(cursor.row, &seen, &version) == NULL &&
				  seen.blocks == table->shape.blocks && seen.hashes == table->shape.hashes;
	bk_cursor_close(&cursor);
	return matches;
}

static BkBloomShape
stored_form(BkBloomShape shape)
{
	shape.version = VERSION_WITH_LOOSE_ROWS;
	return shape;
}

void
bk_header_write(BkFilterTable *table)
{
	BkBloomShape stored = stored_form(table->shape);
	BkRowWriter writer;
	BkRowCursor cursor;
	bool has_row = false;

	bk_rows_begin(&writer, table);
	bk_cursor_open(&cursor, table, SnapshotSelf);
	bk_cursor_seek(&cursor, BK_HEADER_PART, BK_HEADER_PART);
	while (!has_row && bk_cursor_next(&cursor, BK_HEADER_PART))
		has_row =
			bk_rows_caller_sees(table, cursor.row) && bk_rows_lock(&writer, &cursor.row->tts_tid);
	bk_cursor_close(&cursor);
	bk_rows_store(&writer, has_row, BK_HEADER_PART, &stored, sizeof(stored));
	bk_rows_end(&writer);
}

/*
 * Every probe reads all header rows, so spare ones are worth removing. A row is deleted only in
 * favor of an equal one that comes before it in the index, so two sessions cannot delete both.
 */
static void
delete_spare_rows(BkFilterTable *table)
{
	BkBloomShape stored = stored_form(table->shape);
	BkRowWriter writer;
	BkRowCursor cursor;
	bool has_kept = false;

	bk_rows_begin(&writer, table);
	bk_cursor_open(&cursor, table, SnapshotSelf);
	bk_cursor_seek(&cursor, BK_HEADER_PART, BK_HEADER_PART);
	while (bk_cursor_next(&cursor, BK_HEADER_PART))
	{
		Size size;
		const uint8 *data = bk_row_data(cursor.row, &size);

		if (size != sizeof(stored) || memcmp(data, &stored, size) != 0 ||
			!bk_rows_caller_sees(table, cursor.row))
			continue;
		if (has_kept)
			(void) bk_rows_delete(&writer, &cursor.row->tts_tid);
		has_kept = true;
	}
	bk_cursor_close(&cursor);
	bk_rows_end(&writer);
}

/*
 * Holds a claim on a key type until the transaction ends. Claims on one type do not conflict, and a
 * claim on another is an error, not a wait.
 */
static void
claim_key_type(BkFilterTable *table, BkKeyType key_type)
{
	Oid id = RelationGetRelid(table->relation);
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
	Header header;
	const char *fault = read_latest(table, &header);

	if (fault == NULL && header.shape.key_type == BK_KEY_NONE)
	{
		claim_key_type(table, key_type);

		/* Another claim may have been committed in between. */
		fault = read_latest(table, &header);
	}
	if (fault != NULL)
		return fault;

	bk_bloom_check_key(header.shape.key_type, key_type, BK_BLOOM_ADD);
	table->shape.key_type = key_type;
	if (header.shape.key_type == BK_KEY_NONE || header.version != VERSION_WITH_LOOSE_ROWS)
		bk_header_write(table);
	else if (header.rows > 1)
		delete_spare_rows(table);
	return NULL;
}
