/* Reading and writing a filter table's records. */
#include "prelude.h"

#include "mb/pg_wchar.h"
#include "utils/snapmgr.h"

#include "filter_table/parts/cursor.h"
#include "filter_table/records.h"
#include "filter_table/parts/rows.h"

/* The detail follows it. */
typedef struct __attribute__((packed)) StoredRecord
{
	uint8 kind;
	Oid table;
	int64 label;
	uint64 stamp;
} StoredRecord;

BkRecord *
bk_record_in_row(TupleTableSlot *row)
{
	BkRecord *record = palloc(sizeof(BkRecord));
	StoredRecord stored = {.kind = BK_RECORD_KINDS};
	Size size;
	const char *data = (const char *) bk_row_data(row, &size);
	int length = (int) size - (int) sizeof(stored);

	if (length >= 0 && pg_verify_mbstr(PG_UTF8, data + sizeof(stored), length, true))
		memcpy(&stored, data, sizeof(stored));
	if (stored.kind >= BK_RECORD_KINDS)
		*record = (BkRecord){BK_RECORD_PROBLEM, .detail = "One of its records is damaged."};
	else
		*record = (BkRecord){
			stored.kind, stored.table, stored.label, stored.stamp,
			.detail = pg_any_to_server(pnstrdup(data + sizeof(stored), length), length, PG_UTF8)};
	record->row = row->tts_tid;
	record->author = bk_row_author(row);
	return record;
}

List *
bk_read_filter_records(const BkFollower *follower, Snapshot snapshot)
{
	BkFilterTable table;
	BkRowCursor cursor;
	List *records = NIL;

	bk_filter_table_open(&table, follower->relation, AccessShareLock, ACL_NO_RIGHTS);
	bk_cursor_open(&cursor, &table, snapshot);
	bk_cursor_seek(&cursor, BK_RECORD_PART, BK_TROUBLE_PART);
	while (bk_cursor_next(&cursor, BK_TROUBLE_PART))
		records = lappend(records, bk_record_in_row(cursor.row));
	bk_cursor_close(&cursor);
	bk_filter_table_close(&table);
	return records;
}

void
bk_add_filter_record(const BkFollower *follower, const BkRecord *record)
{
	StoredRecord stored = {record->kind, record->table, record->label, record->stamp};
	const char *detail = pg_server_to_any(record->detail, (int) strlen(record->detail), PG_UTF8);
	Size size = sizeof(stored) + strlen(detail);
	char *data = memcpy(palloc(size + 1), &stored, sizeof(stored));
	BkFilterTable table;
	BkRowWriter writer;

	strlcpy(data + sizeof(stored), detail, strlen(detail) + 1);
	bk_filter_table_open(&table, follower->relation, RowExclusiveLock, ACL_NO_RIGHTS);
	bk_rows_begin(&writer, &table);
	bk_rows_store(&writer, false,
				  record->kind <= BK_RECORD_UNCHECKED ? BK_TROUBLE_PART : BK_RECORD_PART, data,
				  size);
	bk_rows_end(&writer);
	bk_filter_table_close(&table);
}

/* A rebuild that is under way will delete the record that is there now. */
void
bk_note_own_keys(BkFollower *follower)
{
	if (OidIsValid(follower->record_table) &&
		(!bk_may_rewrite_rows(follower) ||
		 bk_find_record(bk_read_filter_records(follower, SnapshotSelf), BK_RECORD_OWN_KEYS,
						InvalidOid) == NULL))
		bk_add_record(follower, (BkRecord){.kind = BK_RECORD_OWN_KEYS});
}
