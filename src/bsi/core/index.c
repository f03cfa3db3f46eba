/* Whole indexes: viewing, copying, and to and from sets. */
#include "prelude.h"

#include "bsi/core/writer.h"
#include "common/value.h"

BkBsi
bk_bsi_view(const char *data, Size size)
{
	BkBsiHeader header = {0};

	if (size >= BK_BSI_HEADER_BYTES)
		memcpy(&header, data, BK_BSI_HEADER_BYTES);
	if (header.version != BK_BSI_VERSION)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("stored bit-sliced index has unknown format version %d", header.version));
	return (BkBsi){.data = data,
				   .size = size,
				   .width = header.id_bits == 32 ? BK_WIDTH_32 : BK_WIDTH_64,
				   .depth = header.depth,
				   .blocks = header.blocks,
				   .count = header.count};
}

BkBsi
bk_bsi_adopt(bytea *value)
{
	BkBsi bsi = bk_bsi_view(VARDATA(value), VARSIZE(value) - VARHDRSZ);

	bsi.owned = value;
	return bsi;
}

BkBsi
bk_bsi_empty(BkWidth width)
{
	BkBsiWriter writer;

	bk_bsi_writer_begin(&writer, width, 0);
	return bk_bsi_writer_end(&writer);
}

BkBsi
bk_bsi_copy(const BkBsi *bsi)
{
	bytea *value = bk_value_alloc(bk_bsi_type_name(bsi->width), bsi->size);

	bk_copy_bytes(VARDATA(value), bsi->data, bsi->size);
	return bk_bsi_adopt(value);
}

BkBsi
bk_bsi_from_set(const BkSet *set, BkWidth width)
{
	BkBsiWriter writer;
	BkBsiSlices ones = {.depth = 2, .bits = {&bk_all_bits, &bk_no_bits}};

	bk_bsi_writer_begin(&writer, width, 0);
	for (int64 i = 0; i < set->length; i++)
	{
		ones.positions = set->chunks[i].count;
		bk_bsi_write_block(&writer, &set->chunks[i], &ones);
	}
	return bk_bsi_writer_end(&writer);
}

void
bk_bsi_id_out_of_range(int64 id)
{
	ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("id " INT64_FORMAT " is out of range for type bsi", id),
			errdetail("Its ids are of type integer."),
			errhint("Use bsi64, whose ids are of type bigint."));
}

/* The ids of a block all fit or all do not, and negative ones come last in both widths. */
BkBsi
bk_bsi_cast(const BkBsi *bsi, BkWidth width)
{
	BkBsiWriter writer;

	bk_bsi_writer_begin(&writer, width, bsi->size);
	for (uint32 i = 0; i < bsi->blocks; i++)
	{
		BkBsiBlock block = bk_bsi_block(bsi, i);
		int64 id = bk_member_to_number(bk_chunk_extreme(&block.ids, false), bsi->width);

		bk_bsi_copy_block(&writer, bsi, i, bk_bsi_checked_member(id, width) >> 16);
	}
	return bk_bsi_writer_end(&writer);
}

BkSet
bk_bsi_ids(const BkBsi *bsi)
{
	BkSet ids = {0};

	for (uint32 i = 0; i < bsi->blocks; i++)
	{
		BkBsiBlock block = bk_bsi_block(bsi, i);

		bk_set_append(&ids, bk_chunk_copy(&block.ids));
	}
	return ids;
}
