/* Input, output and casts of bsi, bsi64 and bsi_partial. */
#include "prelude.h"

#include "bsi/core/accumulator.h"
#include "bsi/sql/datum.h"
#include "common/io.h"
#include "common/value.h"

/* The variant of a BkValueType here is a BkWidth, or this. */
#define PARTIAL (-1)

static Datum
load(const BkInput *input, int variant)
{
	const char *name = variant == PARTIAL ? "bsi_partial" : bk_bsi_type_name(variant);
	const char *fault = bk_bsi_fault(input->data, input->size,
									 variant == PARTIAL ? BK_BSI_MAX_DEPTH : BK_BSI_BIGINT_DEPTH);

	if (fault != NULL)
		ereturn(input->escontext, (Datum) 0, errcode(input->sqlstate),
				errmsg("invalid %s value", name), errdetail("%s", fault));

	BkWidth width = bk_bsi_view(input->data, input->size).width;

	if (variant != PARTIAL && width != (BkWidth) variant)
		ereturn(input->escontext, (Datum) 0, errcode(input->sqlstate),
				errmsg("invalid %s value", name),
				errdetail("It is a %s value.", bk_bsi_type_name(width)),
				errhint("Read it as that type, and then cast it."));
	return bk_input_value(input);
}

/* Reads "{1:10, 2:-3}". Its functions return false if an error was saved in `escontext`. */
typedef struct Literal
{
	const char *text;
	const char *at;
	BkWidth width;
	Node *escontext;
} Literal;

static bool
expected(const Literal *literal, const char *what)
{
	ereturn(
		literal->escontext, false, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
		errmsg("malformed %s literal", bk_bsi_type_name(literal->width)),
		errdetail("Expected %s at character %d.", what, (int) (literal->at - literal->text) + 1),
		errhint("Write ids and their values as in {1:10, 2:-3}."));
}

static bool
take(Literal *literal, char symbol)
{
	literal->at = bk_skip_space(literal->at);
	if (*literal->at != symbol)
		return false;
	literal->at++;
	return true;
}

/* A number may stand in double quotes, as the keys of a JSON object do. */
static bool
read_number(Literal *literal, bool is_id, int64 *number)
{
	bool is_quoted = take(literal, '"');
	bool is_integer = is_id && literal->width == BK_WIDTH_32;
	char *end;

	errno = 0;
	*number = strtoll(literal->at, &end, 10);
	if (end == literal->at)
		return expected(literal, is_id ? "an id" : "a value");
	if (errno == ERANGE || (is_integer && *number != (int32) *number))
		ereturn(literal->escontext, false, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("%s \"%.*s\" is out of range for type %s", is_id ? "id" : "value",
					   (int) Min(end - literal->at, 40), literal->at,
					   bk_bsi_type_name(literal->width)),
				errdetail("It must fit %s.", is_integer ? "integer" : "bigint"));
	literal->at = end;
	return !is_quoted || take(literal, '"') || expected(literal, "a closing quote");
}

/* Adds up each id's values, or with `counts_only` how often it appears. */
static bool
read_pairs(Literal literal, bool counts_only, BkBsi *sums, uint64 *pairs)
{
	BkBsiAccumulator accumulator;

	bk_bsi_accumulator_init(&accumulator, BK_BSI_PLUS, literal.width, CurrentMemoryContext);
	if (!take(&literal, '{'))
		return expected(&literal, "\"{\" or \"\\x\"");
	for (*pairs = 0; !take(&literal, '}'); ++*pairs)
	{
		int64 id, value;

		CHECK_FOR_INTERRUPTS();
		if (*pairs > 0 && !take(&literal, ','))
			return expected(&literal, "\",\" or \"}\"");
		if (!read_number(&literal, true, &id) ||
			!(take(&literal, ':') || expected(&literal, "\":\"")) ||
			!read_number(&literal, false, &value))
			return false;
		bk_bsi_accumulator_add_row(&accumulator, bk_number_to_member(id, literal.width),
								   counts_only ? 1 : value);
	}
	if (!take(&literal, '\0'))
		return expected(&literal, "the end");
	*sums = bk_bsi_accumulator_view(&accumulator);
	return true;
}

static Datum parse(const char *text, int width, Node *escontext);

static const BkValueType bsi_type = {"bsi", BK_WIDTH_32, load, .parse = parse};
static const BkValueType bsi64_type = {"bsi64", BK_WIDTH_64, load, .parse = parse};
static const BkValueType partial_type = {"bsi_partial", PARTIAL, .load = load};

static Datum
parse(const char *text, int width, Node *escontext)
{
	if (*bk_skip_space(text) == '\\')
		return bk_value_from_hex(text, width == BK_WIDTH_32 ? &bsi_type : &bsi64_type, -1,
								 escontext);

	Literal literal = {text, text, width, escontext};
	BkBsi bsi = {0};
	uint64 pairs = 0;

	if (!read_pairs(literal, false, &bsi, &pairs))
		return (Datum) 0;
	if (bsi.count == pairs)
		return bk_bsi_result(&bsi);

	read_pairs(literal, true, &bsi, &pairs);

	BkSet repeated = bk_bsi_between(&bsi, 1, 1, false);

	ereturn(escontext, (Datum) 0, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("malformed %s literal", bk_bsi_type_name(width)),
			errdetail("Id " INT64_FORMAT " appears more than once.",
					  bk_member_to_number(bk_set_member_at(&repeated, 0), width)));
}

BK_INPUT_FUNCTIONS(bsi_type, bk_bsi_in, bk_bsi_recv, bk_bsi_from_bytea);
BK_INPUT_FUNCTIONS(bsi64_type, bk_bsi64_in, bk_bsi64_recv, bk_bsi64_from_bytea);
BK_INPUT_FUNCTIONS(partial_type, bk_bsi_partial_in, bk_bsi_partial_recv, bk_bsi_partial_from_bytea);
BK_OUTPUT_FUNCTIONS(bk_bsi_out, bk_bsi_send);

BK_FUNCTION(bk_bsi_other_width)
{
	BkBsi bsi = BK_GETARG_BSI(0);
	BkBsi cast = bk_bsi_cast(&bsi, bsi.width == BK_WIDTH_32 ? BK_WIDTH_64 : BK_WIDTH_32);

	return bk_bsi_result(&cast);
}
