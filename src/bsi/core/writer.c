/* Writing an index. Each part takes the one form that the format allows it. */
#include "prelude.h"

#include "bsi/core/writer.h"
#include "common/value.h"

/* Up to this many positions, not even a list of one item halves the size of a slice. */
#define SHORT_SLICE 56

void
bk_bsi_writer_begin(BkBsiWriter *writer, BkWidth width, Size likely_size)
{
	writer->header = (BkBsiHeader){BK_BSI_VERSION, .id_bits = width == BK_WIDTH_32 ? 32 : 64};
	writer->width = width;
	initStringInfo(&writer->directory);
	initStringInfo(&writer->value);
	enlargeStringInfo(&writer->value, (int) Min(likely_size, BK_MAX_VALUE_BYTES));
	writer->value.len = VARHDRSZ + BK_BSI_HEADER_BYTES;
}

/* Adds so many unset bytes. */
static inline char *
extend(StringInfo buffer, Size bytes)
{
	if (unlikely(buffer->len + bytes >= (Size) buffer->maxlen))
		enlargeStringInfo(buffer, (int) bytes);
	buffer->len += (int) bytes;
	return buffer->data + buffer->len - bytes;
}

static void
append(StringInfo buffer, const void *bytes, Size size)
{
	memcpy(extend(buffer, size), bytes, size);
}

/* Enters the block that begins at `start` in the buffer and has just been written. */
static void
list_block(BkBsiWriter *writer, uint64 key, uint32 count, int start)
{
	char *entry = extend(&writer->directory, BK_BSI_ENTRY_BYTES);

	Assert(writer->header.blocks == 0 || bk_bsi_entry_at(entry - BK_BSI_ENTRY_BYTES, 0).key < key);
	bk_store64(entry, key << 16 | (count - 1));
	bk_store32(entry + 8, start - VARHDRSZ);
	writer->header.blocks++;
	writer->header.count += count;
	writer->header.depth = Max(writer->header.depth, (uint8) writer->value.data[start]);
	bk_check_size(bk_bsi_type_name(writer->width),
				  (double) writer->value.len - VARHDRSZ + writer->directory.len, NULL, NULL);
	CHECK_FOR_INTERRUPTS();
}

/* Appends the members as an array or as runs. The buffer has no alignment, hence the detour. */
static void
write_list(StringInfo out, const BkChunk *chunk, BkBsiForm form, bool with_length)
{
	union
	{
		uint16 members[BK_ARRAY_MAX];
		BkChunkRun runs[BK_BITSET_BYTES / sizeof(BkChunkRun)];
	} list;
	uint16 length = (uint16) chunk->count;

	if (form == BK_FORM_RUNS)
		length = (uint16) bk_chunk_to_runs(chunk, list.runs);
	else
		bk_chunk_to_array(chunk, list.members);
	if (with_length)
		append(out, &length, sizeof(length));
	append(out, &list, length * (form == BK_FORM_RUNS ? sizeof(BkChunkRun) : sizeof(uint16)));
}

static BkBsiForm
write_ids(StringInfo out, const BkChunk *ids)
{
	bool is_bitset = ids->type == BK_BITSET_CONTAINER;
	uint32 runs = is_bitset ? bk_kernels.count_runs(ids->body.bitset.words, BK_CHUNK_LINES)
							: (uint32) bk_chunk_run_count(ids);
	BkBsiForm form = bk_bsi_ids_form(ids->count, runs);
	BkBitString room;

	if (form != BK_FORM_BITS)
		write_list(out, ids, form, form == BK_FORM_RUNS);
	else if (is_bitset)
		append(out, ids->body.bitset.words, BK_BITSET_BYTES);
	else
	{
		bk_chunk_to_words(ids, room.words);
		append(out, &room, BK_BITSET_BYTES);
	}
	return form;
}

static inline void
set_form(uint8 *prefix, int part, BkBsiForm form)
{
	prefix[1 + part / 2] |= form << part % 2 * 4;
}

/* Sparse ids make millions of short slices, in forms that no branch could predict. */
static void
write_short_slices(StringInfo out, uint8 *prefix, const BkBsiSlices *slices, int depth)
{
	uint64 all = PG_UINT64_MAX >> (64 - slices->positions);
	Size bytes = bk_string_bytes(slices->positions);
	char *at = extend(out, depth * sizeof(uint64));

	for (int part = 1; part <= depth; part++)
	{
		uint64 word = bk_load64(slices->bits[depth - part]) & all;
		bool is_full = word == all;
		bool is_mixed = word - 1 < all - 1;

		bk_store64(at, word);
		at += is_mixed * bytes;
		set_form(prefix, part, is_full * BK_FORM_FULL + is_mixed * BK_FORM_BITS);
	}
	out->len = (int) (at - out->data);
}

static BkBsiForm
write_slice(StringInfo out, const void *bits, uint32 positions)
{
	if (bits == &bk_no_bits || bits == &bk_all_bits)
		return bits == &bk_no_bits ? BK_FORM_EMPTY : BK_FORM_FULL;

	int lines = bk_lines(positions);
	Size padded = (Size) lines * BK_LINE_BYTES;
	BkBitString clean;

	memcpy(&clean, bits, padded);
	bk_clear_rest_of_line(clean.words, positions);

	uint32 ones = bk_count_mask(&clean, lines);
	BkBsiForm form = bk_bsi_slice_form(positions, ones, bk_kernels.count_runs(&clean, lines));

	if (form == BK_FORM_BITS)
		append(out, &clean, bk_string_bytes(positions));
	else if (form == BK_FORM_ARRAY || form == BK_FORM_RUNS)
	{
		BkChunk chunk = bk_bitset_chunk(0, &clean, (int) ones);

		memset((char *) &clean + padded, 0, BK_BITSET_BYTES - padded);
		write_list(out, &chunk, form, true);
	}
	return form;
}

static int
needed_depth(const BkBsiSlices *slices)
{
	int depth = slices->depth;

	while (depth > 1 &&
		   bk_same_bits(slices->bits[depth - 1], slices->bits[depth - 2], slices->positions))
		depth--;
	if (depth > BK_BSI_MAX_DEPTH)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("partial sum is out of range"),
				errdetail("It needs more than %d bits.", BK_BSI_MAX_DEPTH));
	return depth;
}

void
bk_bsi_write_block(BkBsiWriter *writer, const BkChunk *ids, const BkBsiSlices *slices)
{
	StringInfo out = &writer->value;
	int start = out->len;
	int depth = needed_depth(slices);
	uint8 prefix[2 + BK_BSI_MAX_DEPTH / 2] = {(uint8) depth};

	Assert(ids->count == slices->positions && ids->count > 0);
	extend(out, bk_bsi_prefix_bytes(depth));
	prefix[1] = write_ids(out, ids);
	if (ids->count <= SHORT_SLICE)
		write_short_slices(out, prefix, slices, depth);
	else
		for (int part = 1; part <= depth; part++)
			set_form(prefix, part, write_slice(out, slices->bits[depth - part], ids->count));
	memcpy(out->data + start, prefix, bk_bsi_prefix_bytes(depth));
	list_block(writer, ids->key, ids->count, start);
}

void
bk_bsi_copy_block(BkBsiWriter *writer, const BkBsi *from, uint32 index, uint64 key)
{
	BkBsiEntry entry = bk_bsi_entry(from, index);
	int start = writer->value.len;

	append(&writer->value, from->data + entry.offset, bk_bsi_block_end(from, index) - entry.offset);
	list_block(writer, key, entry.count, start);
}

BkBsi
bk_bsi_writer_end(BkBsiWriter *writer)
{
	append(&writer->value, writer->directory.data, writer->directory.len);
	pfree(writer->directory.data);

	bytea *value = repalloc(writer->value.data, writer->value.len);

	SET_VARSIZE(value, writer->value.len);
	memcpy(VARDATA(value), &writer->header, BK_BSI_HEADER_BYTES);
	Assert(bk_bsi_fault(VARDATA(value), VARSIZE(value) - VARHDRSZ, BK_BSI_MAX_DEPTH) == NULL);
	return bk_bsi_adopt(value);
}
