/* PL/pgSQL hands a variable's value to an extension's function from PostgreSQL 18. */
#ifndef BITKIT_COMPAT_IN_PLACE_H
#define BITKIT_COMPAT_IN_PLACE_H

#include "nodes/supportnodes.h"

#if PG_VERSION_NUM >= 180000
#define BK_HAS_MODIFY_IN_PLACE true
#define bk_is_modify_in_place_request(node) IsA(node, SupportRequestModifyInPlace)
#else
#define BK_HAS_MODIFY_IN_PLACE false
#define bk_is_modify_in_place_request(node) false

/* Never sent. It is declared so that the code which answers it compiles. */
typedef struct SupportRequestModifyInPlace
{
	List *args;
	int paramid;
} SupportRequestModifyInPlace;
#endif

#endif
