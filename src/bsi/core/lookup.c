/* One id's value: reads the header, a stretch of the directory and one block. */
#include "prelude.h"

#include "bsi/core/lookup.h"
#include "bsi/core/positions.h"

/* Fetching this many entries at once costs about as much as one more probe. */
#define ENTRIES_AT_ONCE 2048

BkBsi
bk_bsi_stored_header(BkReader *reader)
{
	BkBsi bsi = bk_bsi_view(bk_reader_slice(reader, 0, BK_BSI_HEADER_BYTES), reader->size);

	bsi.data = NULL;
	return bsi;
}

static const char *
fetch_entries(BkReader *reader, const BkBsi *bsi, Size first, Size count)
{
	return bk_reader_slice(reader, bk_bsi_directory_offset(bsi) + first * BK_BSI_ENTRY_BYTES,
						   count * BK_BSI_ENTRY_BYTES);
}

static bool
fetch_block(BkReader *reader, uint64 key, BkBsiBlock *block)
{
	BkBsi bsi = bk_bsi_stored_header(reader);
	uint32 first = 0;
	uint32 count = bsi.blocks;

	if (count == 0)
		return false;
	for (; count > ENTRIES_AT_ONCE; count -= count / 2)
		if (bk_bsi_entry_at(fetch_entries(reader, &bsi, first + count / 2, 1), 0).key <= key)
			first += count / 2;

	/* The entry after a block's own tells where the block ends. */
	uint32 fetched = Min(count + 1, bsi.blocks - first);
	const char *entries = fetch_entries(reader, &bsi, first, fetched);
	uint32 at = bk_bsi_seek(entries, 0, count - 1, key);
	BkBsiEntry entry = bk_bsi_entry_at(entries, at);

	if (entry.key != key)
		return false;

	Size end =
		at + 1 < fetched ? bk_bsi_entry_at(entries, at + 1).offset : bk_bsi_directory_offset(&bsi);
	const char *start = bk_reader_slice(reader, entry.offset, end - entry.offset);

	*block = bk_bsi_block_at(entry, start, start + (end - entry.offset));
	return true;
}

bool
bk_bsi_stored_value(BkReader *reader, uint64 member, int64 *value)
{
	BkBsiBlock block;

	if (!fetch_block(reader, member >> 16, &block))
		return false;

	int32 position = bk_bsi_position(&block.ids, (uint16) member);

	if (position < 0)
		return false;
	*value = bk_bsi_value_at(&block, position);
	return true;
}
