/* The tokens of a segment expression. */
#ifndef BITKIT_AUDIENCE_SEGMENT_LEXER_H
#define BITKIT_AUDIENCE_SEGMENT_LEXER_H

typedef enum BkToken
{
	BK_TOKEN_END,
	BK_TOKEN_TAG,
	BK_TOKEN_AND,
	BK_TOKEN_OR,
	BK_TOKEN_NOT,
	BK_TOKEN_OPEN,
	BK_TOKEN_CLOSE
} BkToken;

typedef struct BkLexer
{
	const char *text;
	BkToken token;
	const char *token_start;
	const char *at; /* just after the token */
	char *tag;      /* of a BK_TOKEN_TAG */
} BkLexer;

/* Reads the token at or after `at`. */
extern void bk_lexer_advance(BkLexer *lexer);

/* Steps over `word`, and the white space before it, if that is what comes next. */
extern bool bk_lexer_accept(BkLexer *lexer, const char *word);

/* Something that is wrong with an expression. `detail` and `hint` are sentences, or NULL. */
typedef struct BkSegmentFault
{
	int sqlstate;
	const char *what; /* the start of the message, which ends with the position */
	const char *detail;
	const char *hint;
} BkSegmentFault;

/* `where` points into the text. */
extern void bk_segment_error(const char *text, const char *where, BkSegmentFault fault)
	__attribute__((noreturn));

/* Raises 42601. */
extern void bk_segment_syntax_error(const BkLexer *lexer, const char *where, const char *reason,
									const char *hint) __attribute__((noreturn));

#endif
