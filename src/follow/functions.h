/* The users' functions that a query calls, directly or through others. */
#ifndef BITKIT_FOLLOW_FUNCTIONS_H
#define BITKIT_FOLLOW_FUNCTIONS_H

#include "nodes/parsenodes.h"

typedef struct BkFunctions
{
	uint64 fingerprint; /* changes when one of them does; 0 if there are none */

	/* An object that one of them may reach by name, and that a role without the owner's rights
	 * owns. */
	const char *stranger;
} BkFunctions;

/* `schemas` are those in which names will be looked up. */
extern BkFunctions bk_fingerprint_functions(Query *query, Oid owner, const List *schemas);

#endif
