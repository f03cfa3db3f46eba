/* Chooses between reading a value in place, from the cache, by slices and whole. */
#include "prelude.h"

#include "access/detoast.h"

#include "storage/reader.h"

/* Finding a slice costs about as much as fetching this many bytes in bulk. */
#define SLICE_OVERHEAD ((Size) 32 * 1024)

void
bk_reader_open_toasted(BkReader *reader, struct varlena *stored)
{
	if (VARATT_IS_EXTERNAL_INDIRECT(stored))
	{
		varatt_indirect redirect;

		VARATT_EXTERNAL_GET_POINTER(redirect, stored);
		bk_reader_open(reader, PointerGetDatum(redirect.pointer));
		return;
	}

	BkCacheEntry *entry = VARATT_IS_EXTERNAL_EXPANDED(stored) ? NULL : bk_cache_use(stored);

	if (entry == NULL)
		bk_reader_open(reader, PointerGetDatum(detoast_attr(stored)));
	else
		*reader = (BkReader){entry->data, entry->size, stored, entry};
}

const char *
bk_reader_load(BkReader *reader)
{
	/* Another reader of the same value may have loaded it since this one opened. */
	if (reader->entry->data == NULL)
		bk_cache_load(reader->entry, reader->stored);
	return reader->data = reader->entry->data;
}

const char *
bk_reader_fetch_slice(BkReader *reader, Size offset, Size length)
{
	if (offset + length > reader->size)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("stored value is truncated"),
				errdetail("It has %zu bytes, and its header calls for %zu.", reader->size,
						  offset + length));

	BkCacheEntry *entry = reader->entry;

	/* Slice until the slices have cost as much as the whole: never worse than twice the best. */
	entry->slice_cost += SLICE_OVERHEAD + length;
	if (entry->data != NULL || entry->slice_cost + SLICE_OVERHEAD >= reader->size ||
		!bk_toast_can_slice(reader->stored))
		return bk_reader_load(reader) + offset;

	bk_cache_count_miss();
	return VARDATA(detoast_attr_slice(reader->stored, (int32) offset, (int32) length));
}

const void *
bk_reader_decoded(BkReader *reader, BkDecoder decode)
{
	const char *data = bk_reader_whole(reader);
	BkCacheEntry *entry = reader->entry;

	if (entry != NULL && entry->decoder == NULL)
		bk_cache_decode(entry, decode);

	/* A cast without a function lets one stored value be read as two types. */
	if (entry == NULL || entry->decoder != decode)
		return decode(data, reader->size);
	return entry->decoded;
}
