/*
 * The flat form only travels between the processes of one query, and is never stored. It is a
 * list of pieces, each a 32-bit length and that many bytes: the label, then a 64-bit portable
 * bitmap for each accumulator.
 */
#include "prelude.h"

#include "mb/pg_wchar.h"

#include "audience/accumulator_list.h"
#include "common/io.h"
#include "common/value.h"
#include "roaring/format/format.h"
#include "roaring/sql/io.h"

#define TYPE_NAME "rb_agg_state"

/* Returns the size of the flat form, and also writes it unless `out` is NULL. */
static Size
write_pieces(BkAccumulatorList *list, char *out)
{
	Size at = sizeof(uint32) + list->label_length;

	if (out != NULL)
	{
		bk_store32(out, (uint32) list->label_length);
		memcpy(out + sizeof(uint32), list->label, list->label_length);
	}
	for (int i = 0; i < list->count; i++)
	{
		BkSet view = bk_accumulator_view(&list->accumulators[i]);
		Size size = bk_set_measure(&view, BK_WIDTH_64, BK_FORMS_SMALLEST);

		if (out != NULL)
		{
			bk_store32(out + at, (uint32) size);
			bk_set_write(&view, BK_WIDTH_64, out + at + sizeof(uint32));
		}
		at += sizeof(uint32) + size;
	}
	return at;
}

static Size
list_flat_size(ExpandedObjectHeader *header)
{
	Size size = write_pieces((BkAccumulatorList *) header, NULL);

	bk_check_size(TYPE_NAME, (double) size, "Run the query without parallel workers.", NULL);
	return VARHDRSZ + size;
}

static void
list_flatten(ExpandedObjectHeader *header, void *flat, Size size)
{
	SET_VARSIZE(flat, size);
	write_pieces((BkAccumulatorList *) header, VARDATA(flat));
}

static const ExpandedObjectMethods list_methods = {list_flat_size, list_flatten};

typedef struct Pieces
{
	const char *next;
	const char *end;
	const char *data; /* the piece last read */
	Size size;
} Pieces;

static Pieces
pieces_of(const bytea *flat)
{
	return (Pieces){.next = VARDATA_ANY(flat), .end = VARDATA_ANY(flat) + VARSIZE_ANY_EXHDR(flat)};
}

static bool
read_piece(Pieces *pieces, Node *escontext)
{
	Size left = pieces->end - pieces->next;

	if (left < sizeof(uint32) || bk_load32(pieces->next) > left - sizeof(uint32))
		ereturn(escontext, false, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("invalid %s value", TYPE_NAME), errdetail("The value is truncated."));
	pieces->size = bk_load32(pieces->next);
	pieces->data = pieces->next + sizeof(uint32);
	pieces->next = pieces->data + pieces->size;
	return true;
}

static bool
read_set(Pieces *pieces, BkSet *view, Node *escontext)
{
	return read_piece(pieces, escontext) &&
		   bk_roaring_validate(pieces->data, pieces->size, BK_WIDTH_64, false, view, escontext);
}

static Datum
load_state(const BkInput *input, pg_attribute_unused() int variant)
{
	Pieces pieces = {.next = input->data, .end = input->data + input->size};
	BkSet view;

	if (!read_piece(&pieces, input->escontext))
		return (Datum) 0;
	while (pieces.next < pieces.end)
		if (!read_set(&pieces, &view, input->escontext))
			return (Datum) 0;
	return bk_input_value(input);
}

static const BkValueType state_type = {.name = TYPE_NAME, .load = load_state};

BK_FUNCTION(bk_rb_agg_state_in)
{
	return bk_value_in(fcinfo, &state_type);
}

BK_FUNCTION(bk_rb_agg_state_recv)
{
	return bk_value_recv(fcinfo, &state_type);
}

BK_FUNCTION(bk_rb_agg_state_out)
{
	return bk_value_out(fcinfo);
}

/* Anyone can call the support functions, or put them into an aggregate of their own. */
static __attribute__((noreturn)) void
foreign_state(void)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s value does not belong to this aggregate", TYPE_NAME));
}

BkAccumulatorList *
bk_accumulator_list_final(FunctionCallInfo fcinfo, const BkAccumulatorListKind *kind)
{
	bk_aggregate_context(fcinfo);
	if (PG_ARGISNULL(0))
		return NULL;

	BkAccumulatorList *list = bk_expanded_get(PG_GETARG_DATUM(0), &list_methods);

	if (list == NULL || list->kind != kind)
		foreign_state();
	return list;
}

void
bk_require_label(FunctionCallInfo fcinfo, int argument, const BkAccumulatorListKind *kind)
{
	if (PG_ARGISNULL(argument))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", kind->label_name));
}

BkAccumulatorList *
bk_accumulator_list_resume(FunctionCallInfo fcinfo, const BkAccumulatorListKind *kind,
						   const char *label, Size label_length)
{
	BkAccumulatorList *list = bk_accumulator_list_final(fcinfo, kind);

	if (list != NULL)
	{
		if (label_length != list->label_length || memcmp(label, list->label, label_length) != 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s must be the same for all rows of a group", kind->label_name),
					errhint("Add it to GROUP BY."));
		return list;
	}

	list = bk_state_create(fcinfo, sizeof(BkAccumulatorList), &list_methods);

	MemoryContext caller = MemoryContextSwitchTo(list->header.eoh_context);

	list->kind = kind;
	list->label = pnstrdup(label, label_length);
	list->label_length = label_length;
	kind->start(list);
	MemoryContextSwitchTo(caller);
	return list;
}

Datum
bk_accumulator_list_combine(FunctionCallInfo fcinfo, const BkAccumulatorListKind *kind)
{
	if (PG_ARGISNULL(1))
		return bk_skip_row(fcinfo);

	Pieces pieces = pieces_of(PG_GETARG_BYTEA_PP(1));

	read_piece(&pieces, NULL);
	pg_verifymbstr(pieces.data, (int) pieces.size, false);

	BkAccumulatorList *list = bk_accumulator_list_resume(fcinfo, kind, pieces.data, pieces.size);
	BkSet view;

	for (int i = 0; i < list->count && read_set(&pieces, &view, NULL); i++)
		kind->merge(list, i, &view);
	if (pieces.next != pieces.end)
		foreign_state();
	return bk_state_datum(list);
}
