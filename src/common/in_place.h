/*
 * Changing an argument in place, so that a PL/pgSQL loop around `v := v | x` takes linear time.
 * That is the only case in which a function may change a value that it was given, and it needs
 * PostgreSQL 18. Anywhere else, these functions give way.
 *
 * Declare the function with SUPPORT bitkit_in_place_support, and write it like this:
 *
 *     Set *set = bk_changeable_arg(fcinfo, 0, &methods);
 *
 *     if (set == NULL)
 *         set = expanded_copy(PG_GETARG_DATUM(0));
 *     add(set, member);
 *     return bk_changeable_datum(fcinfo, set);
 *
 * An exception handler can see the variable after an error or a cancel. So the function must do all
 * that can fail (checks, reads, allocation, checks for interrupts) before it changes any member.
 */
#ifndef BITKIT_COMMON_IN_PLACE_H
#define BITKIT_COMMON_IN_PLACE_H

#include "common/expanded.h"

/* Whether the result of this call may stay expanded in a PL/pgSQL variable. */
extern bool bk_may_change_in_place(FunctionCallInfo fcinfo);

/* The object in an argument if this call may change it, else NULL. No other argument shares it. */
extern void *bk_changeable_arg(FunctionCallInfo fcinfo, int argument,
							   const ExpandedObjectMethods *methods);

/* Returns a result of bk_changeable_arg() or bk_expanded_create(); it cannot fail on the former. */
extern Datum bk_changeable_datum(FunctionCallInfo fcinfo, void *result);

/*
 * What bitkit_in_place_support answers, or NULL. A function that has another support function
 * passes on every request that it has no answer to, SupportRequestSimplify included.
 */
extern Node *bk_in_place_request(Node *request);

#endif
