/* Whole values in a group: the first of a column, and how any is saved. */
#include "prelude.h"

#include "libpq/pqformat.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "scan/group/reducer.h"

/* A value is its size, which is 0 for NULL, and then its bytes. */
void
bk_save_value(StringInfo into, NullableDatum value, bool by_value, int length)
{
	const char *bytes = (const char *) &value.value;
	int size = value.isnull ? 0 : sizeof(Datum);

	if (!value.isnull && !by_value)
	{
		if (length == -1 && VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(value.value)))
			value.value = datumCopy(value.value, false, length);
		bytes = DatumGetPointer(value.value);
		size = (int) datumGetSize(value.value, false, length);
	}
	appendBinaryStringInfoNT(into, (const char *) &size, sizeof(size));
	appendBinaryStringInfoNT(into, bytes, size);
}

NullableDatum
bk_load_value(StringInfo from, bool by_value)
{
	int size = (int) bk_load32(pq_getmsgbytes(from, sizeof(size)));
	const char *bytes = pq_getmsgbytes(from, size);

	if (size == 0)
		return (NullableDatum){.isnull = true};
	return (NullableDatum){by_value ? (Datum) bk_load64(bytes)
									: PointerGetDatum(memcpy(palloc(size), bytes, size)),
						   false};
}

typedef struct First
{
	Datum value;
	bool is_null;
	bool is_set;
} First;

typedef struct FirstReducer
{
	BkReducer base;
	int16 length;
	bool by_value;
} FirstReducer;

static void
offer(const FirstReducer *reducer, First *first, NullableDatum value)
{
	if (first->is_set)
		return;

	MemoryContext caller = MemoryContextSwitchTo(bk_state_memory(&reducer->base));

	*first = (First){value.isnull ? 0 : datumCopy(value.value, reducer->by_value, reducer->length),
					 value.isnull, true};
	MemoryContextSwitchTo(caller);
}

static void
add(BkReducer *reducer, void *entries, const uint32 *numbers, const BkVector *arguments, int count)
{
	for (int i = 0; i < count; i++)
		offer((FirstReducer *) reducer, (First *) entries + (numbers != NULL ? numbers[i] : 0),
			  (NullableDatum){arguments[0].values[i], bk_vector_is_null(arguments[0], i)});
}

static NullableDatum
finish(pg_attribute_unused() BkReducer *reducer, void *entry)
{
	return (NullableDatum){((First *) entry)->value, ((First *) entry)->is_null};
}

static void
save(BkReducer *base, void *entry, StringInfo into)
{
	const FirstReducer *reducer = (FirstReducer *) base;

	appendStringInfoCharMacro(into, (char) ((First *) entry)->is_set);
	if (((First *) entry)->is_set)
		bk_save_value(into, finish(base, entry), reducer->by_value, reducer->length);
}

static void
load(BkReducer *base, void *entry, StringInfo from)
{
	const FirstReducer *reducer = (FirstReducer *) base;

	if (pq_getmsgbyte(from))
		offer(reducer, entry, bk_load_value(from, reducer->by_value));
}

BkReducer *
bk_first_value_reducer(Oid type)
{
	static const BkReducerMethods methods = {sizeof(First), add, NULL, save, load, finish};
	FirstReducer *reducer = palloc(sizeof(FirstReducer));

	reducer->base = (BkReducer){.methods = &methods};
	get_typlenbyval(type, &reducer->length, &reducer->by_value);
	return &reducer->base;
}
