/* Compiles where bitkit can be built. */
#include "postgres.h"

#include <roaring/containers/containers.h>
#include <roaring/roaring.h>
#include <xxhash.h>

_Static_assert(PG_VERSION_NUM >= 140000, "PostgreSQL is too old");
_Static_assert(ROARING_VERSION_MAJOR * 100 + ROARING_VERSION_MINOR >= 407, "CRoaring is too old");
_Static_assert(XXH_VERSION_NUMBER >= 800, "xxHash is too old");
