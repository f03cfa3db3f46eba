/* Splits a segment expression into tags, keywords and parentheses. */
#include "prelude.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "audience/segment/lexer.h"
#include "common/value.h"

void
bk_segment_error(const char *text, const char *where, BkSegmentFault fault)
{
	int position = pg_mbstrlen_with_len(text, (int) (where - text)) + 1;

	ereport(ERROR, errcode(fault.sqlstate),
			errmsg("%s at position %d of segment expression", fault.what, position),
			fault.detail != NULL ? errdetail("%s", fault.detail) : 0,
			fault.hint != NULL ? errhint("%s", fault.hint) : 0, internalerrquery(text),
			internalerrposition(position));
}

void
bk_segment_syntax_error(const BkLexer *lexer, const char *where, const char *reason,
						const char *hint)
{
	bk_segment_error(lexer->text, where,
					 (BkSegmentFault){ERRCODE_SYNTAX_ERROR, "syntax error", reason, hint});
}

static pg_wchar
code_point(const char *character)
{
	return utf8_to_unicode(
		(const unsigned char *) pg_server_to_any(character, pg_mblen(character), PG_UTF8));
}

/*
 * Beyond ASCII, every character may stand in a bare tag except these blocks of spaces, punctuation
 * and symbols. Otherwise a full-width parenthesis or a no-break space would become part of a tag,
 * which would then silently match no row. The list is fixed, so that an expression means the same
 * under every locale and Unicode version.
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

static bool
is_punctuation(char character)
{
	return character == ':' || character == '.' || character == '-';
}

static void
read_quoted_tag(BkLexer *lexer)
{
	StringInfoData name;

	initStringInfo(&name);
	for (;;)
	{
		const char *quote = strchr(lexer->at + 1, '"');

		if (quote == NULL)
			bk_segment_syntax_error(lexer, lexer->token_start,
									"The quoted tag has no closing quote.", NULL);
		/* Of a doubled quote, the first is kept and the second reopens the tag. */
		appendBinaryStringInfo(&name, lexer->at + 1,
							   (int) (quote - lexer->at) - (quote[1] == '"' ? 0 : 1));
		lexer->at = quote + 1;
		if (*lexer->at != '"')
			break;
	}
	lexer->token = BK_TOKEN_TAG;
	lexer->tag = pstrdup(name.data);
	pfree(name.data);
}

/* What someone who wrote this character probably meant. */
static const char *
hint_for(char character)
{
	if (character == '&')
		return "Write \"and\", as in: buy and click";
	if (character == '|' || character == ',' || character == '+')
		return "Write \"or\", as in: buy or click";
	if (character == '!' || character == '~')
		return "Write \"not\", as in: buy and not refund";
	if (character == '\'' || character == '`')
		return "Put a tag in double quotes, as in: \"Signed Up\"";
	if (character == '?')
		return "A question mark goes directly after a tag, as in: optout?[30d]";
	if (character == '<' || character == '>' || character == '=')
		return "A comparison follows a tag or a measure, as in: count(buy[30d]) >= 3";
	return NULL;
}

static void
read_word(BkLexer *lexer)
{
	const char *start = lexer->at;

	while (is_tag_character(lexer->at) || is_punctuation(*lexer->at))
		lexer->at += pg_mblen(lexer->at);
	if (lexer->at == start)
		bk_segment_syntax_error(
			lexer, start,
			psprintf("\"%.*s\" (U+%04X) can appear only in a double-quoted tag.", pg_mblen(start),
					 start, code_point(start)),
			hint_for(*start));
	lexer->tag = pnstrdup(start, lexer->at - start);
	lexer->token = pg_strcasecmp(lexer->tag, "and") == 0   ? BK_TOKEN_AND
				   : pg_strcasecmp(lexer->tag, "or") == 0  ? BK_TOKEN_OR
				   : pg_strcasecmp(lexer->tag, "not") == 0 ? BK_TOKEN_NOT
														   : BK_TOKEN_TAG;
}

void
bk_lexer_advance(BkLexer *lexer)
{
	CHECK_FOR_INTERRUPTS();
	lexer->token_start = lexer->at = bk_skip_space(lexer->at);
	if (*lexer->at == '\0')
		lexer->token = BK_TOKEN_END;
	else if (*lexer->at == '(' || *lexer->at == ')')
		lexer->token = *lexer->at++ == '(' ? BK_TOKEN_OPEN : BK_TOKEN_CLOSE;
	else if (*lexer->at == '"')
		read_quoted_tag(lexer);
	else
		read_word(lexer);
}

bool
bk_lexer_accept(BkLexer *lexer, const char *word)
{
	const char *next = bk_skip_space(lexer->at);

	if (pg_strncasecmp(next, word, strlen(word)) != 0)
		return false;
	lexer->at = next + strlen(word);
	return true;
}
