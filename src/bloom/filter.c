/* Reading, making and validating bloom and counting_bloom values. */
#include "prelude.h"

#include "bloom/cells.h"
#include "bloom/filter.h"
#include "common/value.h"

const uint8 *
bk_bloom_read(Datum datum, BkBloomShape *shape)
{
	BkReader reader;

	bk_bloom_open_reader(&reader, datum);
	bk_reader_whole(&reader);
	memcpy(shape, bk_reader_slice(&reader, 0, BK_BLOOM_HEADER_BYTES), BK_BLOOM_HEADER_BYTES);
	return (const uint8 *) bk_reader_slice(&reader, BK_BLOOM_HEADER_BYTES,
										   bk_bloom_cell_bytes(shape));
}

void
bk_bloom_check_size(const BkBloomShape *shape)
{
	bk_check_size(bk_bloom_type_name(shape->kind), (double) bk_bloom_value_bytes(shape),
				  "Keep a filter of this size in a filter table: see bloom_table_create().", NULL);
}

bytea *
bk_bloom_alloc(const BkBloomShape *shape)
{
	bk_bloom_check_size(shape);

	bytea *value = bk_value_alloc(bk_bloom_type_name(shape->kind), bk_bloom_value_bytes(shape));

	memcpy(VARDATA(value), shape, BK_BLOOM_HEADER_BYTES);
	return value;
}

bytea *
bk_bloom_make(const BkBloomShape *shape, const uint8 *cells)
{
	bytea *value = bk_bloom_alloc(shape);

	bk_bloom_copy_cells(shape, bk_bloom_cells(value), cells);
	return value;
}

static Size
expanded_flat_size(ExpandedObjectHeader *header)
{
	return VARSIZE(((BkExpandedBloom *) header)->value);
}

static void
flatten_expanded(ExpandedObjectHeader *header, void *result, Size size)
{
	memcpy(result, ((BkExpandedBloom *) header)->value, size);
}

const ExpandedObjectMethods bk_expanded_bloom_methods = {expanded_flat_size, flatten_expanded};

BkExpandedBloom *
bk_bloom_make_expanded(const BkBloomShape *shape, const uint8 *cells)
{
	BkExpandedBloom *filter =
		bk_expanded_create(sizeof(BkExpandedBloom), &bk_expanded_bloom_methods);
	MemoryContext caller = MemoryContextSwitchTo(filter->header.eoh_context);

	filter->value = bk_bloom_make(shape, cells);
	MemoryContextSwitchTo(caller);
	return filter;
}

const char *
bk_bloom_fault(const char *data, Size size, BkBloomKind kind)
{
	BkBloomShape shape;

	if (size < BK_BLOOM_HEADER_BYTES)
		return psprintf("It has %zu bytes, and the header alone takes %zu.", size,
						BK_BLOOM_HEADER_BYTES);
	memcpy(&shape, data, sizeof(shape));

	const char *fault = bk_bloom_shape_fault(&shape, kind);

	if (fault != NULL)
		return fault;
	if (size != bk_bloom_value_bytes(&shape))
		return psprintf("It has %zu bytes, and its header calls for " UINT64_FORMAT ".", size,
						bk_bloom_value_bytes(&shape));
	if (shape.key_type == BK_KEY_NONE)
	{
		BkBloomCensus census = {.shape = shape};

		bk_bloom_count(&census, (const uint8 *) data + BK_BLOOM_HEADER_BYTES, shape.blocks);
		if (census.cells_set > 0)
			return "It holds keys, but records no key type.";
	}
	return NULL;
}
