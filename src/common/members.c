/* The "{1,5,9}" literal of the exact set types. */
#include "prelude.h"

#include "common/members.h"
#include "common/value.h"

static bool
malformed(int sqlstate, const char *type_name, const char *expected, Size offset, Node *escontext)
{
	ereturn(escontext, false, errcode(sqlstate), errmsg("malformed %s literal", type_name),
			errdetail("Expected %s at character %zu.", expected, offset + 1));
}

bool
bk_parse_members(const char *text, const char *type_name, int64 min, int64 max,
				 void (*accept)(void *sink, int64 member), void *sink, Node *escontext)
{
	const int bad_shape = ERRCODE_INVALID_PARAMETER_VALUE;
	const char *at = bk_skip_space(text);

	if (*at != '{')
		return malformed(bad_shape, type_name, "\"{\" or, with no space before it, \"\\x\"",
						 at - text, escontext);
	at = bk_skip_space(at + 1);

	for (bool more = *at != '}'; more;)
	{
		bool quoted = *at == '"';
		char *end;

		CHECK_FOR_INTERRUPTS();
		at += quoted;
		errno = 0;

		int64 member = strtoll(at, &end, 10);

		if (end == at)
			return malformed(*at == '\0' ? bad_shape : ERRCODE_INVALID_TEXT_REPRESENTATION,
							 type_name, "a number", at - text, escontext);
		if (errno == ERANGE || member < min || member > max)
			ereturn(escontext, false, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
					errmsg("value \"%.*s\" is out of range for type %s", (int) Min(end - at, 40),
						   at, type_name),
					errdetail("Members run from " INT64_FORMAT " to " INT64_FORMAT ".", min, max));
		accept(sink, member);

		at = bk_skip_space(end);
		if (quoted && *at != '"')
			return malformed(ERRCODE_INVALID_TEXT_REPRESENTATION, type_name,
							 "a closing quotation mark", at - text, escontext);
		at = bk_skip_space(at + quoted);
		more = *at == ',';
		if (more)
			at = bk_skip_space(at + 1);
		else if (*at != '}')
			return malformed(bad_shape, type_name, "\",\" or \"}\"", at - text, escontext);
	}

	at = bk_skip_space(at + 1);
	return *at == '\0' || malformed(bad_shape, type_name, "the end", at - text, escontext);
}
