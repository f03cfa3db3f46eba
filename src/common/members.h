/* The "{1,5,9}" literal of the exact set types. */
#ifndef BITKIT_COMMON_MEMBERS_H
#define BITKIT_COMMON_MEMBERS_H

/*
 * Passes each number to `accept`, in the order written. White space may surround every token, and
 * a number may stand in double quotes, as some drivers write the elements of an array.
 *
 * A number outside [min, max] is 22003, a missing number 22P02, and any other fault 22023, as in
 * pg_roaringbitmap. Returns false if the error was saved in `escontext`.
 */
extern bool bk_parse_members(const char *text, const char *type_name, int64 min, int64 max,
							 void (*accept)(void *sink, int64 member), void *sink, Node *escontext);

#endif
