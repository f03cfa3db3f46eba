/* The one way to recognise bitkit's own functions, and the server's, in a query. */
#ifndef BITKIT_SERVER_OWN_H
#define BITKIT_SERVER_OWN_H

#include "access/transam.h"
#include "nodes/primnodes.h"

/* The code of one of bitkit's C functions, or NULL for any other function. Loads no module. */
extern PGFunction bk_own_function(Oid function);

/* The OID of one of bitkit's functions that has no overloads, or InvalidOid. */
extern Oid bk_own_function_named(const char *name);

/* The same as bk_own_function(), but also for the server's own functions. */
extern PGFunction bk_known_function(Oid function);

/* The function and the arguments of an operator or function call; else InvalidOid and NIL. */
extern Oid bk_called_function(const Node *call);
extern List *bk_call_arguments(const Node *call);

static inline bool
bk_is_built_in(Oid object)
{
	return object < FirstGenbkiObjectId;
}

static inline Node *
bk_without_relabeling(const Node *node)
{
	while (node != NULL && IsA(node, RelabelType))
		node = (Node *) ((const RelabelType *) node)->arg;
	return (Node *) node;
}

#endif
