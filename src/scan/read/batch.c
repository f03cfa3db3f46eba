/* Taking one column out of every tuple of a batch. */
#include "prelude.h"

#include "access/tupmacs.h"

#include "scan/read/batch.h"

#define NO_FIXED_OFFSET (-1)

typedef struct Column
{
	int offset; /* in a tuple that has no NULL before it */
	int16 length;
	uint8 alignment;
	bool by_value;
} Column;

struct BkTableLayout
{
	TupleDesc descriptor;
	int last_fixed;  /* the last column that has a fixed offset */
	int last_string; /* of the run of variable-width columns that starts there */
	Column columns[FLEXIBLE_ARRAY_MEMBER];
};

BkTableLayout *
bk_table_layout(TupleDesc descriptor)
{
	BkTableLayout *layout =
		palloc0(offsetof(BkTableLayout, columns) + descriptor->natts * sizeof(Column));
	int end = 0;

	layout->descriptor = descriptor;
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
		Column *column = &layout->columns[i];

		*column = (Column){NO_FIXED_OFFSET, attribute->attlen,
						   att_align_nominal(1, attribute->attalign), attribute->attbyval};

		/* A short varlena is stored without padding, so its offset is known only if it needs none.
		 */
		if (end != NO_FIXED_OFFSET && (column->length > 0 || end % column->alignment == 0))
		{
			column->offset = (int) TYPEALIGN(column->alignment, end);
			layout->last_fixed = i;
		}
		end = column->offset != NO_FIXED_OFFSET && column->length > 0
				  ? column->offset + column->length
				  : NO_FIXED_OFFSET;
	}
	for (int i = layout->last_fixed; i < descriptor->natts && layout->columns[i].length == -1; i++)
		layout->last_string = i;
	return layout;
}

/* `width` is the length of a type that is passed by value, and 0 for any other. */
static pg_attribute_always_inline Datum
fetch(const char *at, int width)
{
	switch (width)
	{
		case 1:
			return (Datum) * (const int8 *) at;
		case 2:
			return (Datum) * (const int16 *) at;
		case 4:
			return (Datum) * (const int32 *) at;
		case 8:
			return *(const Datum *) at;
		default:
			return PointerGetDatum(at);
	}
}

static inline Size
skip_padding(const Column *column, const char *data, Size offset)
{
	if (column->length == -1 && VARATT_NOT_PAD_BYTE(data + offset))
		return offset;
	return TYPEALIGN(column->alignment, offset);
}

/* Steps over the columns before one that is in the tuple and is not NULL. */
static inline const char *
walk_to(const BkTableLayout *layout, HeapTupleHeader tuple, int wanted)
{
	const char *data = (const char *) tuple + tuple->t_hoff;
	bool has_nulls = (tuple->t_infomask & HEAP_HASNULL) != 0;
	int first = has_nulls ? 0 : Min(layout->last_fixed, wanted);
	Size offset = layout->columns[first].offset;

	for (int i = first; i < wanted; i++)
	{
		const Column *column = &layout->columns[i];

		if (has_nulls && att_isnull(i, tuple->t_bits))
			continue;
		offset = skip_padding(column, data, offset);
		offset = att_addlength_pointer(offset, column->length, data + offset);
	}
	return data + skip_padding(&layout->columns[wanted], data, offset);
}

/* A tuple that is older than the column has the default that the column was added with. */
static pg_noinline void
take_missing(const BkBatch *batch, int index, int row, BkVector *vector)
{
	bool is_null;
	Datum value = getmissingattr(batch->layout->descriptor, index + 1, &is_null);
	const Column *column = &batch->layout->columns[index];

	if (is_null)
		bk_vector_set_null(vector, row, batch->count);
	else
		vector->values[row] = column->by_value ? bk_sign_extend(value, column->length) : value;
}

/* Whether it has a value in each column up to this one. */
static pg_attribute_always_inline bool
is_full_up_to(HeapTupleHeader tuple, int index)
{
	/* Only the first byte of the NULL bitmap is tested here; no byte matches a ninth bit. */
	int needed_bits = (2 << Min(index, 8)) - 1;
	int present = (tuple->t_infomask & HEAP_HASNULL) ? tuple->t_bits[0] : -1;

	return (int) HeapTupleHeaderGetNatts(tuple) > index && (present & needed_bits) == needed_bits;
}

/* Takes values while they are at the fixed offset. Returns the first row where one may not be. */
static pg_attribute_always_inline int
take_fixed(const BkBatch *batch, int index, int width, int row, Datum *restrict values)
{
	HeapTupleHeader *tuples = batch->tuples;
	int count = batch->count;
	int offset = batch->layout->columns[index].offset;

	for (; row < count; row++)
	{
		HeapTupleHeader tuple = tuples[row];

		if (unlikely(!is_full_up_to(tuple, index)))
			break;
		values[row] = fetch((const char *) tuple + tuple->t_hoff + offset, width);
	}
	return row;
}

/* The same for a string behind short strings, which have no padding between them. */
static int
take_behind_strings(const BkBatch *batch, int index, int row, Datum *restrict values)
{
	HeapTupleHeader *tuples = batch->tuples;
	int count = batch->count;
	int offset = batch->layout->columns[batch->layout->last_fixed].offset;
	int steps = index - batch->layout->last_fixed;

	for (; row < count; row++)
	{
		HeapTupleHeader tuple = tuples[row];
		const char *at = (const char *) tuple + tuple->t_hoff + offset;

		if (unlikely(!is_full_up_to(tuple, index) || (tuple->t_infomask & HEAP_HASEXTERNAL)))
			break;
		for (int i = 0; i < steps && likely(VARATT_IS_1B(at)); i++)
			at += VARSIZE_1B(at);
		if (unlikely(!VARATT_IS_1B(at)))
			break;
		values[row] = PointerGetDatum(at);
	}
	return row;
}

static pg_attribute_always_inline BkVector
take_column(const BkBatch *batch, int index, int width)
{
	BkVector vector = bk_vector_create(batch->count);
	bool is_fixed = index <= batch->layout->last_fixed;

	for (int row = 0; row < batch->count; row++)
	{
		if (is_fixed && (row = take_fixed(batch, index, width, row, vector.values)) == batch->count)
			break;
		if (width == 0 && !is_fixed && index <= batch->layout->last_string &&
			(row = take_behind_strings(batch, index, row, vector.values)) == batch->count)
			break;

		HeapTupleHeader tuple = batch->tuples[row];

		if ((int) HeapTupleHeaderGetNatts(tuple) <= index)
			take_missing(batch, index, row, &vector);
		else if ((tuple->t_infomask & HEAP_HASNULL) && att_isnull(index, tuple->t_bits))
			bk_vector_set_null(&vector, row, batch->count);
		else
			vector.values[row] = fetch(walk_to(batch->layout, tuple, index), width);
	}
	return vector;
}

static BkVector
take_from_arrays(const BkBatch *batch, int index)
{
	BkVector vector = bk_vector_create(batch->count);

	for (int row = 0; row < batch->count; row++)
	{
		const NullableDatum *cell = (const NullableDatum *) batch->tuples[row] + index;

		vector.values[row] = cell->value;
		if (unlikely(cell->isnull))
			bk_vector_set_null(&vector, row, batch->count);
	}
	return vector;
}

BkVector
bk_batch_column(const BkBatch *batch, AttrNumber number)
{
	int index = (batch->renumbering != NULL ? batch->renumbering[number] : number) - 1;

	if (batch->layout == NULL)
		return take_from_arrays(batch, index);
	Assert(index >= 0 && index < batch->layout->descriptor->natts);

	const Column *column = &batch->layout->columns[index];

	switch (column->by_value ? column->length : 0)
	{
		case 1:
			return take_column(batch, index, 1);
		case 2:
			return take_column(batch, index, 2);
		case 4:
			return take_column(batch, index, 4);
		case 8:
			return take_column(batch, index, 8);
		default:
			return take_column(batch, index, 0);
	}
}

int
bk_batch_select(const BkBatch *batch, const Datum *passes, HeapTupleHeader *kept)
{
	HeapTupleHeader *tuples = batch->tuples;
	int count = batch->count;
	Size kept_count = 0;

	/* No branch, since a filter is hard to predict. The value of a NULL is 0, as is false. */
	for (int i = 0; i < count; i++)
	{
		kept[kept_count] = tuples[i];
		kept_count += passes[i] != 0;
	}
	return (int) kept_count;
}
