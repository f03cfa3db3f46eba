/*
 * Parses segment expressions:
 *
 *   disjunction = conjunction { "or" conjunction }
 *   conjunction = negation { "and" negation }
 *   negation    = { "not" } ( tag | "(" disjunction ")" )
 *
 * A disjunction becomes the negated conjunction of its negated operands.
 */
#include "prelude.h"

#include "lib/qunique.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "common/value.h"
#include "audience/segment.h"

#define MAX_NESTING 100
#define MAX_BYTES (1024 * 1024)

typedef enum Token
{
	TOKEN_END,
	TOKEN_TAG,
	TOKEN_AND,
	TOKEN_OR,
	TOKEN_NOT,
	TOKEN_OPEN,
	TOKEN_CLOSE
} Token;

typedef struct Parser
{
	const char *text;
	const char *token_start;
	const char *at;
	Token token;
	char *name; /* of a TOKEN_TAG */
	int depth;
	List *mentions;
} Parser;

static __attribute__((noreturn)) void
syntax_error(const Parser *parser, const char *where, const char *reason)
{
	int position = pg_mbstrlen_with_len(parser->text, (int) (where - parser->text)) + 1;

	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("syntax error at position %d of segment expression", position),
			errdetail("%s", reason), internalerrquery(parser->text), internalerrposition(position));
}

static pg_wchar
code_point(const char *character)
{
	return utf8_to_unicode(
		(const unsigned char *) pg_server_to_any(character, pg_mblen(character), PG_UTF8));
}

/*
 * Beyond ASCII, everything is a letter but these blocks of spaces, punctuation and symbols. Taken
 * into a tag, a full-width parenthesis or a no-break space would silently name the empty set. The
 * list is fixed, so that an expression means the same under every locale and Unicode version.
 */
static bool
is_tag_character(const char *character)
{
	static const pg_wchar others[][2] = {
		{0x0080, 0x00A9},  {0x00AB, 0x00B4}, {0x00B6, 0x00B9}, {0x00BB, 0x00BF}, {0x00D7, 0x00D7},
		{0x00F7, 0x00F7},  {0x060C, 0x060C}, {0x1680, 0x1680}, {0x2000, 0x200B}, {0x200E, 0x2BFF},
		{0x2E00, 0x2E7F},  {0x3000, 0x3004}, {0x3008, 0x3020}, {0x30FB, 0x30FB}, {0xFE10, 0xFE6F},
		{0xFEFF, 0xFF0F},  {0xFF1A, 0xFF20}, {0xFF3B, 0xFF40}, {0xFF5B, 0xFF65}, {0xFFE0, 0xFFFF},
		{0x1F000, 0x1FAFF}};

	if (!IS_HIGHBIT_SET(*character))
		return *character == '_' || isalnum((unsigned char) *character);
	if (GetDatabaseEncoding() == PG_SQL_ASCII)
		return true;

	pg_wchar point = code_point(character);

	for (Size i = 0; i < lengthof(others); i++)
		if (point >= others[i][0] && point <= others[i][1])
			return false;
	return true;
}

static void
read_quoted_tag(Parser *parser)
{
	StringInfoData name;

	initStringInfo(&name);
	for (;;)
	{
		const char *quote = strchr(parser->at + 1, '"');

		if (quote == NULL)
			syntax_error(parser, parser->token_start, "The quoted tag has no closing quote.");
		/* Of a doubled quote, the first is kept and the second reopens the tag. */
		appendBinaryStringInfo(&name, parser->at + 1,
							   (int) (quote - parser->at) - (quote[1] == '"' ? 0 : 1));
		parser->at = quote + 1;
		if (*parser->at != '"')
			break;
	}
	parser->token = TOKEN_TAG;
	parser->name = pstrdup(name.data);
	pfree(name.data);
}

static void
read_word(Parser *parser)
{
	const char *start = parser->at;

	while (is_tag_character(parser->at))
		parser->at += pg_mblen(parser->at);
	if (parser->at == start)
		syntax_error(parser, start,
					 psprintf("\"%.*s\" (U+%04X) can appear only in a double-quoted tag.",
							  pg_mblen(start), start, code_point(start)));
	parser->name = pnstrdup(start, parser->at - start);
	parser->token = pg_strcasecmp(parser->name, "and") == 0   ? TOKEN_AND
					: pg_strcasecmp(parser->name, "or") == 0  ? TOKEN_OR
					: pg_strcasecmp(parser->name, "not") == 0 ? TOKEN_NOT
															  : TOKEN_TAG;
}

static void
advance(Parser *parser)
{
	CHECK_FOR_INTERRUPTS();
	parser->token_start = parser->at = bk_skip_space(parser->at);
	if (*parser->at == '\0')
		parser->token = TOKEN_END;
	else if (*parser->at == '(' || *parser->at == ')')
		parser->token = *parser->at++ == '(' ? TOKEN_OPEN : TOKEN_CLOSE;
	else if (*parser->at == '"')
		read_quoted_tag(parser);
	else
		read_word(parser);
}

static BkSegmentNode *
negate(BkSegmentNode *node, bool really)
{
	node->negated ^= really;
	node->is_complement ^= really;
	return node;
}

static BkSegmentNode *parse_chain(Parser *parser, Token joiner);

static BkSegmentNode *
parse_negation(Parser *parser)
{
	bool negated = false;
	BkSegmentNode *node;

	for (; parser->token == TOKEN_NOT; advance(parser))
		negated = !negated;
	if (parser->token == TOKEN_TAG)
	{
		node = palloc0(sizeof(BkSegmentNode));
		node->name = parser->name;
		parser->mentions = lappend(parser->mentions, node);
	}
	else if (parser->token == TOKEN_OPEN)
	{
		if (++parser->depth > MAX_NESTING)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("segment expression is nested too deeply"),
					errdetail("The limit is %d levels of parentheses.", MAX_NESTING));
		advance(parser);
		node = parse_chain(parser, TOKEN_OR);
		if (parser->token != TOKEN_CLOSE)
			syntax_error(parser, parser->token_start, "Expected \"and\", \"or\" or \")\".");
		parser->depth--;
	}
	else
		syntax_error(parser, parser->token_start, "Expected a tag, \"not\" or \"(\".");
	advance(parser);
	return negate(node, negated);
}

/* A disjunction or a conjunction. */
static BkSegmentNode *
parse_chain(Parser *parser, Token joiner)
{
	bool is_or = joiner == TOKEN_OR;
	BkSegmentNode chain = {.is_complement = true};

	for (;; advance(parser))
	{
		BkSegmentNode *operand = is_or ? parse_chain(parser, TOKEN_AND) : parse_negation(parser);

		if (chain.operands == NIL && parser->token != joiner)
			return operand;
		chain.operands = lappend(chain.operands, negate(operand, is_or));
		chain.is_complement &= operand->is_complement;
		if (parser->token != joiner)
			return negate(memcpy(palloc(sizeof(chain)), &chain, sizeof(chain)), is_or);
	}
}

int
bk_segment_find_tag(const BkSegment *segment, const char *name)
{
	const char **found =
		bsearch(&name, segment->tags, segment->tag_count, sizeof(char *), pg_qsort_strcmp);

	return found != NULL ? (int) (found - segment->tags) : -1;
}

static void
number_tags(BkSegment *segment)
{
	ListCell *cell;

	segment->tags = palloc(list_length(segment->mentions) * sizeof(char *));
	foreach (cell, segment->mentions)
		segment->tags[segment->tag_count++] = ((BkSegmentNode *) lfirst(cell))->name;
	qsort(segment->tags, segment->tag_count, sizeof(char *), pg_qsort_strcmp);
	segment->tag_count =
		(int) qunique(segment->tags, segment->tag_count, sizeof(char *), pg_qsort_strcmp);
	foreach (cell, segment->mentions)
	{
		BkSegmentNode *node = lfirst(cell);

		node->tag = bk_segment_find_tag(segment, node->name);
	}
}

BkSegment *
bk_segment_parse(const char *expression)
{
	Parser parser = {.text = expression, .at = expression};
	BkSegment *segment = palloc0(sizeof(BkSegment));
	Size length = strlen(expression);

	if (length > MAX_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("segment expression is too long"),
				errdetail("It has %zu bytes, and the limit is %d.", length, MAX_BYTES));
	advance(&parser);
	segment->root = parse_chain(&parser, TOKEN_OR);
	if (parser.token != TOKEN_END)
		syntax_error(&parser, parser.token_start, "Expected \"and\", \"or\" or the end.");
	if (segment->root->is_complement)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("segment expression is true for someone who is in no tag"),
				errhint("Name the universe as a tag, as in \"all_users and (...)\"."));
	segment->mentions = parser.mentions;
	number_tags(segment);
	return segment;
}
