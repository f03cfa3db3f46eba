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
	bool allows_punctuation; /* whether a bare tag may contain ":", "." and "-" */
	BkToken token;
	const char *token_start;
	const char *at; /* just after the token */
	char *tag;      /* of a BK_TOKEN_TAG */
} BkLexer;

/* Reads the token at or after `at`. */
extern void bk_lexer_advance(BkLexer *lexer);

/* Raises 42601. `where` points into the text, and `reason` is a sentence. */
extern void bk_segment_syntax_error(const BkLexer *lexer, const char *where, const char *reason)
	__attribute__((noreturn));

#endif
