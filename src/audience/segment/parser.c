/*
 * Parses segment expressions:
 *
 *   disjunction = conjunction { "or" conjunction }
 *   conjunction = negation { "and" negation }
 *   negation    = { "not" } ( term | "(" disjunction ")" )
 *   term        = tag [ "[" number "d" "]" | daterange ] [ ">=" number ]
 *
 * In rb_eval_agg a term is a tag alone. "a or b" is kept as "not (not a and not b)", so that the
 * tree has one kind of inner node.
 */
#include "prelude.h"

#include "common/string.h"
#include "lib/qunique.h"

#include "audience/segment/expression.h"
#include "audience/segment/lexer.h"
#include "common/value.h"

#define MAX_NESTING 100
#define MAX_BYTES (1024 * 1024)

typedef struct Parser
{
	BkLexer lexer;
	const BkSegmentOptions *options;
	int depth;
	List *mentions;
} Parser;

static __attribute__((noreturn)) void
unexpected_token(const Parser *parser, const char *reason)
{
	bk_segment_syntax_error(&parser->lexer, parser->lexer.token_start, reason);
}

/* Steps over `word`, and the white space before it, if that is what comes next. */
static bool
accept_word(BkLexer *lexer, const char *word)
{
	const char *next = bk_skip_space(lexer->at);

	if (pg_strncasecmp(next, word, strlen(word)) != 0)
		return false;
	lexer->at = next + strlen(word);
	return true;
}

static int32
parse_day_count(BkLexer *lexer, const char *expectation)
{
	const char *start = bk_skip_space(lexer->at);
	char *end;

	if (!isdigit((unsigned char) *start))
		bk_segment_syntax_error(lexer, start, expectation);
	errno = 0;

	int days = strtoint(start, &end, 10);

	if (errno != 0 || days < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("number of days in a segment expression must be between 1 and %d, not %.*s",
					   PG_INT32_MAX, (int) (end - start), start));
	lexer->at = end;
	return days;
}

/* Reads the window that follows a tag, if there is one. */
static bool
parse_window(BkLexer *lexer, DateADT as_of, BkDayWindow *window)
{
	static const char expectation[] = "Expected a window such as [7d] or [2026-03-01,2026-03-08).";
	const char *start = bk_skip_space(lexer->at);

	if (*start != '[' && *start != '(')
		return false;

	Size length = strcspn(start, "])");

	if (start[length] != '\0' && memchr(start, ',', length) != NULL)
	{
		*window = bk_window_from_range(pnstrdup(start, length + 1));
		lexer->at = start + length + 1;
		return true;
	}
	if (!accept_word(lexer, "["))
		return false;

	int32 days = parse_day_count(lexer, expectation);

	if (!accept_word(lexer, "d") || !accept_word(lexer, "]"))
		bk_segment_syntax_error(lexer, start, expectation);
	*window = bk_window_ending_with(as_of, days);
	return true;
}

static BkDayCondition
parse_day_condition(BkLexer *lexer, DateADT as_of)
{
	BkDayCondition days = {0};

	days.has_window = parse_window(lexer, as_of, &days.window);
	if (accept_word(lexer, ">="))
		days.min_days = parse_day_count(lexer, "Expected a number of days.");
	else if (accept_word(lexer, ">") || accept_word(lexer, "<") || accept_word(lexer, "="))
		bk_segment_syntax_error(lexer, lexer->at - 1,
								"The only comparison is \">=\". A tag that contains this character "
								"needs double quotes.");
	return days;
}

/* A tag that is an integer, as PostgreSQL prints that; any other tag as it is. */
static const char *
respell_integer(const char *tag)
{
	char *end;

	errno = 0;

	int64 number = strtoll(tag, &end, 10);

	return errno == 0 && end != tag && *end == '\0' ? psprintf(INT64_FORMAT, number) : tag;
}

static BkSegmentNode *
parse_term(Parser *parser)
{
	const BkSegmentOptions *options = parser->options;
	BkSegmentNode *node = palloc0(sizeof(BkSegmentNode));

	node->term.tag = parser->lexer.tag;
	if (options != NULL && options->integer_tags)
		node->term.tag = respell_integer(node->term.tag);
	if (options != NULL)
		node->term.days = parse_day_condition(&parser->lexer, options->as_of);
	parser->mentions = lappend(parser->mentions, node);
	return node;
}

static BkSegmentNode *parse_chain(Parser *parser, BkToken joiner);

static BkSegmentNode *
parse_parenthesized(Parser *parser)
{
	if (++parser->depth > MAX_NESTING)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("segment expression is nested too deeply"),
				errdetail("The limit is %d levels of parentheses.", MAX_NESTING));
	check_stack_depth();
	bk_lexer_advance(&parser->lexer);

	BkSegmentNode *node = parse_chain(parser, BK_TOKEN_OR);

	if (parser->lexer.token != BK_TOKEN_CLOSE)
		unexpected_token(parser, "Expected \"and\", \"or\" or \")\".");
	parser->depth--;
	return node;
}

static BkSegmentNode *
negate_if(bool condition, BkSegmentNode *node)
{
	node->is_complement ^= condition;
	return node;
}

static BkSegmentNode *
parse_negation(Parser *parser)
{
	BkLexer *lexer = &parser->lexer;
	bool negated = false;

	for (; lexer->token == BK_TOKEN_NOT; bk_lexer_advance(lexer))
		negated = !negated;
	if (lexer->token != BK_TOKEN_TAG && lexer->token != BK_TOKEN_OPEN)
		unexpected_token(parser, "Expected a tag, \"not\" or \"(\".");

	BkSegmentNode *node =
		lexer->token == BK_TOKEN_TAG ? parse_term(parser) : parse_parenthesized(parser);

	bk_lexer_advance(lexer);
	return negate_if(negated, node);
}

/* A disjunction or a conjunction. */
static BkSegmentNode *
parse_chain(Parser *parser, BkToken joiner)
{
	bool is_or = joiner == BK_TOKEN_OR;
	BkSegmentNode chain = {.is_complement = true};

	for (;; bk_lexer_advance(&parser->lexer))
	{
		BkSegmentNode *operand = is_or ? parse_chain(parser, BK_TOKEN_AND) : parse_negation(parser);

		if (chain.operands == NIL && parser->lexer.token != joiner)
			return operand;
		chain.operands = lappend(chain.operands, negate_if(is_or, operand));
		chain.is_complement &= operand->is_complement;
		if (parser->lexer.token != joiner)
			return negate_if(is_or, memcpy(palloc(sizeof(chain)), &chain, sizeof(chain)));
	}
}

int
bk_compare_day_conditions(const BkDayCondition *a, const BkDayCondition *b)
{
	int32 left[] = {a->has_window, a->window.first, a->window.last, a->min_days};
	int32 right[] = {b->has_window, b->window.first, b->window.last, b->min_days};

	/* Any order that brings equal conditions together will do. */
	return memcmp(left, right, sizeof(left));
}

static int
compare_terms(const void *left, const void *right)
{
	const BkTerm *a = left;
	const BkTerm *b = right;
	int order = bk_compare_day_conditions(&a->days, &b->days);

	return order != 0 ? order : strcmp(a->tag, b->tag);
}

static int
find_term(const BkTerm *terms, int count, const BkTerm *wanted)
{
	const BkTerm *found = bsearch(wanted, terms, count, sizeof(BkTerm), compare_terms);

	return found != NULL ? (int) (found - terms) : -1;
}

int
bk_find_tag(const BkTerm *terms, int count, const char *tag)
{
	return find_term(terms, count, &(BkTerm){tag, terms[0].days});
}

static void
number_terms(BkSegment *segment)
{
	BkTerm *terms = palloc(list_length(segment->mentions) * sizeof(BkTerm));
	int count = 0;
	ListCell *item;

	foreach (item, segment->mentions)
		terms[count++] = ((BkSegmentNode *) lfirst(item))->term;
	qsort(terms, count, sizeof(BkTerm), compare_terms);
	segment->terms = terms;
	segment->term_count = (int) qunique(terms, count, sizeof(BkTerm), compare_terms);
	foreach (item, segment->mentions)
	{
		BkSegmentNode *node = lfirst(item);

		node->term_number = find_term(terms, segment->term_count, &node->term);
	}
}

BkSegment *
bk_segment_parse(const char *expression, const BkSegmentOptions *options)
{
	Parser parser = {
		.lexer = {.text = expression, .at = expression, .allows_punctuation = options != NULL},
		.options = options};
	BkSegment *segment = palloc0(sizeof(BkSegment));
	Size length = strlen(expression);

	if (length > MAX_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("segment expression is too long"),
				errdetail("It has %zu bytes, and the limit is %d.", length, MAX_BYTES));
	bk_lexer_advance(&parser.lexer);
	segment->root = parse_chain(&parser, BK_TOKEN_OR);
	if (parser.lexer.token != BK_TOKEN_END)
		unexpected_token(&parser, "Expected \"and\", \"or\" or the end.");
	if (segment->root->is_complement)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("segment expression is true for someone who is in no tag"),
				errhint("Name the universe as a tag, as in \"all_users and (...)\"."));
	segment->mentions = parser.mentions;
	number_terms(segment);
	return segment;
}
