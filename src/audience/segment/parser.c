/*
 * Parses segment expressions:
 *
 *   disjunction = conjunction { "or" conjunction }
 *   conjunction = negation { "and" negation }
 *   negation    = { "not" } ( measure [ window ] comparison | rows [ window ] [ comparison ] )
 *   measure     = ( "count" "(" | "days" "(" | "sum" "(" column "," ) disjunction ")"
 *   rows        = tag [ "?" ] | "(" disjunction ")"
 *   comparison  = ( ">=" | ">" | "=" | "<" | "<=" | "<>" | "!=" ) integer
 *
 * What is measured must be a union of tags. "a or b" is kept as "not (not a and not b)", so that
 * the tree has one kind of inner node.
 */
#include "prelude.h"

#include "lib/qunique.h"

#include "audience/segment/expression.h"
#include "common/value.h"

#define MAX_NESTING 100
#define MAX_BYTES (1024 * 1024)

typedef struct Parser
{
	BkLexer lexer;
	bool tags_only;
	int depth;
	List *mentions;
	const char *words_start; /* of the token just passed, if it was a bare tag alone; or NULL */
} Parser;

/* Two tags in a row are probably one name with spaces in it. */
static const char *
hint_for_words(const Parser *parser)
{
	const char *start = parser->words_start;
	const char *end = parser->lexer.at;

	for (const char *next; *(next = bk_skip_space(end)) != '\0' && next != end;)
	{
		const char *word = pnstrdup(next, strcspn(next, " \t\r\n()[]<>=!?\""));

		if (*word == '\0' || bk_is_word(word, "and") || bk_is_word(word, "or"))
			break;
		end = next + strlen(word);
	}
	return psprintf("Put a tag that has spaces in double quotes: \"%.*s\"", (int) (end - start),
					start);
}

static __attribute__((noreturn)) void
missing_operator(const Parser *parser, const char *reason)
{
	const BkLexer *lexer = &parser->lexer;
	const char *hint = NULL;

	if (lexer->token == BK_TOKEN_NOT ||
		(lexer->token == BK_TOKEN_TAG && *lexer->token_start == '-'))
		hint = "To leave people out, write \"and not\", as in: buy and not refund";
	else if (lexer->token == BK_TOKEN_TAG && *lexer->token_start != '"' &&
			 parser->words_start != NULL)
		hint = hint_for_words(parser);
	else if (lexer->token == BK_TOKEN_OPEN && parser->words_start != NULL)
		hint = "The measures are count(), days() and sum().";
	bk_segment_syntax_error(lexer, lexer->token_start, reason, hint);
}

static void
require_full_grammar(const Parser *parser, const char *where)
{
	if (parser->tags_only)
		bk_segment_syntax_error(&parser->lexer, bk_skip_space(where),
								"Windows, measures and comparisons need rb_segment.",
								"A tag that contains this character needs double quotes.");
}

static BkSegmentNode *
negate_if(bool condition, BkSegmentNode *node)
{
	node->is_complement ^= condition;
	return node;
}

static BkSegmentNode *
add_term(Parser *parser, BkTerm term, const char *where)
{
	BkSegmentNode *node = palloc(sizeof(BkSegmentNode));

	*node = (BkSegmentNode){
		.is_union = term.query.kind == BK_TERM_PRESENCE, .where = where, .term = term};
	parser->mentions = lappend(parser->mentions, node);
	return node;
}

static BkSegmentNode *
parse_tag(Parser *parser)
{
	BkLexer *lexer = &parser->lexer;
	BkTag *tag = palloc(sizeof(BkTag));

	*tag = (BkTag){lexer->tag, lexer->token_start, bk_lexer_accept(lexer, "?")};
	return add_term(
		parser,
		(BkTerm){{BK_TERM_PRESENCE, "", false, BK_NO_WINDOW}, list_make1(tag), 1, PG_INT64_MAX},
		tag->where);
}

static BkSegmentNode *parse_chain(Parser *parser, BkToken joiner);

/* Starts just inside the parenthesis, and ends on the one that closes it. */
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
		missing_operator(parser, "Expected \"and\", \"or\" or \")\".");
	parser->depth--;
	return node;
}

/* Reads the start of a measure, up to its tags. Otherwise count, days and sum are tags. */
static bool
parse_measure_start(Parser *parser, BkTermQuery *measure)
{
	BkLexer *lexer = &parser->lexer;
	const char *open = bk_skip_space(lexer->at);

	if (lexer->token != BK_TOKEN_TAG || *lexer->token_start == '"' || *open != '(')
		return false;

	bool is_sum = bk_is_word(lexer->tag, "sum");
	bool is_count = bk_is_word(lexer->tag, "count");

	if (!(is_sum || is_count || bk_is_word(lexer->tag, "days")) || bk_starts_day_range(open))
		return false;
	require_full_grammar(parser, open);
	lexer->at = open + 1;
	if (is_count)
		*measure = (BkTermQuery){BK_TERM_TOTAL, .column = "times"};
	if (!is_sum)
		return true;
	bk_lexer_advance(lexer);
	*measure = (BkTermQuery){BK_TERM_TOTAL, .column = lexer->tag};
	if (lexer->token != BK_TOKEN_TAG || !bk_lexer_accept(lexer, ","))
		bk_segment_syntax_error(lexer, lexer->token_start, "Expected a column and a comma.",
								"Write it as in: sum(spend, buy[30d]) > 100");
	return true;
}

/* A window after a group narrows that of each term in it. */
static void
parse_window(Parser *parser, int first_mention)
{
	const char *start = parser->lexer.at;
	BkDayWindow window;

	if (!bk_parse_window(&parser->lexer, &window))
		return;
	require_full_grammar(parser, start);
	for (int i = first_mention; i < list_length(parser->mentions); i++)
	{
		BkTermQuery *query = &((BkSegmentNode *) list_nth(parser->mentions, i))->term.query;

		query->has_window = true;
		query->window = bk_window_overlap(query->window, window);
	}
}

static int64
parse_number(BkLexer *lexer)
{
	const char *start = bk_skip_space(lexer->at);
	char *end;

	errno = 0;

	int64 number = strtoll(start, &end, 10);

	if (end == start || *end == '.' || *end == ',' || *end == '_' || isalpha((unsigned char) *end))
		bk_segment_syntax_error(
			lexer, start, "Expected a whole number.",
			end == start ? "A tag that contains \"=\", \"<\" or \">\" needs double quotes." : NULL);
	if (errno != 0)
		bk_segment_error(lexer->text, start,
						 (BkSegmentFault){ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
										  .what = "number is out of range for type bigint"});
	lexer->at = end;
	return number;
}

/* Sets the term's range. Returns false if no comparison follows. */
static bool
parse_comparison(BkLexer *lexer, BkTerm *term, bool *holds_outside)
{
	/* The strict comparisons are the opposites of the others, so that no bound can overflow. */
	static const struct
	{
		const char *symbol;
		bool has_least, has_greatest, holds_outside;
	} comparisons[] = {{">=", true, false, false}, {"<=", false, true, false},
					   {"<>", true, true, true},   {"!=", true, true, true},
					   {"==", true, true, false},  {"=", true, true, false},
					   {"<", true, false, true},   {">", false, true, true}};

	for (Size i = 0; i < lengthof(comparisons); i++)
		if (bk_lexer_accept(lexer, comparisons[i].symbol))
		{
			int64 number = parse_number(lexer);

			term->least = comparisons[i].has_least ? number : PG_INT64_MIN;
			term->greatest = comparisons[i].has_greatest ? number : PG_INT64_MAX;
			*holds_outside = comparisons[i].holds_outside;
			return true;
		}
	return false;
}

/* Replaces the mentions of the tags in `rows` by one term that measures them together. */
static BkSegmentNode *
measure_rows(Parser *parser, BkTerm term, const BkSegmentNode *rows, int first_mention,
			 const char *where)
{
	const BkTermQuery *first =
		&((BkSegmentNode *) list_nth(parser->mentions, first_mention))->term.query;

	if (!rows->is_union)
		bk_segment_syntax_error(
			&parser->lexer, where, "Only a tag, or tags joined by \"or\", can be measured.",
			"Put other conditions outside, as in: count(buy) >= 3 and not refund");
	for (int i = first_mention; i < list_length(parser->mentions); i++)
	{
		const BkSegmentNode *mention = list_nth(parser->mentions, i);

		if (bk_compare_term_queries(&mention->term.query, first) != 0)
			bk_segment_syntax_error(&parser->lexer, mention->where,
									"The tags of one measure must have the same window.",
									"Write it as in: count((buy or click)[7d]) >= 3");
		term.tags = list_concat(term.tags, mention->term.tags);
	}
	term.query.has_window = first->has_window;
	term.query.window = first->window;
	parser->mentions = list_truncate(parser->mentions, first_mention);
	return negate_if(bk_term_admits_zero(&term), add_term(parser, term, where));
}

/* Ends after its last character, with no token read beyond. */
static BkSegmentNode *
parse_operand(Parser *parser)
{
	BkLexer *lexer = &parser->lexer;
	const char *start = lexer->token_start;
	const char *token_end = lexer->at;
	int first_mention = list_length(parser->mentions);
	BkTerm measured = {.query = {BK_TERM_DAYS, .column = ""}};
	bool is_measure = parse_measure_start(parser, &measured.query);
	bool is_tag = !is_measure && lexer->token == BK_TOKEN_TAG;
	BkSegmentNode *node = is_tag ? parse_tag(parser) : parse_parenthesized(parser);
	bool holds_outside;

	parse_window(parser, first_mention);

	const char *comparison = bk_skip_space(lexer->at);

	if (parse_comparison(lexer, &measured, &holds_outside))
	{
		require_full_grammar(parser, comparison);
		node = negate_if(holds_outside, measure_rows(parser, measured, node, first_mention, start));
	}
	else if (is_measure)
		bk_segment_syntax_error(lexer, comparison, "Expected a comparison.",
								"Write it as in: count(buy[30d]) >= 3");
	parser->words_start = is_tag && *start != '"' && lexer->at == token_end ? start : NULL;
	return node;
}

static BkSegmentNode *
parse_negation(Parser *parser)
{
	BkLexer *lexer = &parser->lexer;
	const char *start = lexer->token_start;
	bool negated = false;

	for (; lexer->token == BK_TOKEN_NOT; bk_lexer_advance(lexer))
		negated = !negated;
	if (lexer->token != BK_TOKEN_TAG && lexer->token != BK_TOKEN_OPEN)
		bk_segment_syntax_error(lexer, lexer->token_start, "Expected a tag, \"not\" or \"(\".",
								NULL);

	BkSegmentNode *node = parse_operand(parser);

	bk_lexer_advance(lexer);
	if (negated)
	{
		node->is_union = false;
		node->where = start;
	}
	return negate_if(negated, node);
}

/* A disjunction or a conjunction. */
static BkSegmentNode *
parse_chain(Parser *parser, BkToken joiner)
{
	bool is_or = joiner == BK_TOKEN_OR;
	BkSegmentNode chain = {.is_complement = true, .is_union = is_or};

	for (;; bk_lexer_advance(&parser->lexer))
	{
		BkSegmentNode *operand = is_or ? parse_chain(parser, BK_TOKEN_AND) : parse_negation(parser);

		if (chain.operands == NIL && parser->lexer.token != joiner)
			return operand;
		chain.operands = lappend(chain.operands, negate_if(is_or, operand));
		if (chain.where == NULL || (chain.is_complement && !operand->is_complement))
			chain.where = operand->where;
		chain.is_complement &= operand->is_complement;
		chain.is_union &= operand->is_union;
		if (parser->lexer.token != joiner)
			return negate_if(is_or, memcpy(palloc(sizeof(chain)), &chain, sizeof(chain)));
	}
}

/* Any order that brings equal things together will do, here and for terms. */
int
bk_compare_term_queries(const BkTermQuery *a, const BkTermQuery *b)
{
	if (a->kind != b->kind || a->has_window != b->has_window)
		return a->kind != b->kind ? (int) a->kind - (int) b->kind : a->has_window - b->has_window;

	int order = memcmp(&a->window, &b->window, sizeof(BkDayWindow));

	return order != 0 ? order : strcmp(a->column, b->column);
}

static int
compare_terms(const void *left, const void *right)
{
	const BkTerm *a = left;
	const BkTerm *b = right;
	int64 a_numbers[] = {a->least, a->greatest, list_length(a->tags)};
	int64 b_numbers[] = {b->least, b->greatest, list_length(b->tags)};
	int order = bk_compare_term_queries(&a->query, &b->query);

	if (order == 0)
		order = memcmp(a_numbers, b_numbers, sizeof(a_numbers));
	for (int i = 0; order == 0 && i < list_length(a->tags); i++)
		order =
			strcmp(((BkTag *) list_nth(a->tags, i))->name, ((BkTag *) list_nth(b->tags, i))->name);
	return order;
}

/* Of a tag's mentions in equal terms, the first without a question mark speaks for all. */
static void
keep_strictest(BkTerm *kept, const BkTerm *mentioned)
{
	ListCell *kept_item, *mentioned_item;

	forboth (kept_item, kept->tags, mentioned_item, mentioned->tags)
	{
		BkTag *tag = lfirst(kept_item);
		const BkTag *other = lfirst(mentioned_item);

		if (!other->may_be_missing && (tag->may_be_missing || other->where < tag->where))
			*tag = *other;
	}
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
		BkTerm *kept =
			bsearch(&node->term, terms, segment->term_count, sizeof(BkTerm), compare_terms);

		node->term_number = (int) (kept - terms);
		keep_strictest(kept, &node->term);
	}
}

BkSegment *
bk_segment_parse(const char *text, bool tags_only)
{
	Parser parser = {.lexer = {.text = text, .at = text}, .tags_only = tags_only};
	BkSegment *segment = palloc0(sizeof(BkSegment));
	Size length = strlen(text);

	if (length > MAX_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("segment expression is too long"),
				errdetail("It has %zu bytes, and the limit is %d.", length, MAX_BYTES));
	bk_lexer_advance(&parser.lexer);
	segment->text = text;
	segment->root = parse_chain(&parser, BK_TOKEN_OR);
	if (parser.lexer.token != BK_TOKEN_END)
		missing_operator(&parser, "Expected \"and\", \"or\" or the end.");
	if (segment->root->is_complement)
		bk_segment_error(
			text, segment->root->where,
			(BkSegmentFault){ERRCODE_INVALID_PARAMETER_VALUE,
							 "term is true for someone who is in no tag", NULL,
							 "Say who is meant with another term, as in \"all_users and (...)\"."});
	segment->mentions = parser.mentions;
	number_terms(segment);
	return segment;
}
