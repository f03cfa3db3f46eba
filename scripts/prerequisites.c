/* Compiles where bitkit can be built. */
#include "postgres.h"

#include <roaring/containers/containers.h>
#include <roaring/roaring.h>
#include <xxhash.h>

_Static_assert(PG_VERSION_NUM >= 140000, "PostgreSQL is too old");
_Static_assert(XXH_VERSION_NUMBER >= 800, "xxHash is too old");

#define CROARING_RELEASE                                                                           \
	(ROARING_VERSION_MAJOR * 10000 + ROARING_VERSION_MINOR * 100 + ROARING_VERSION_REVISION)

_Static_assert(CROARING_RELEASE >= 40700, "CRoaring is too old");

/* bitkit calls CRoaring's internal functions, which any release may change without notice. */
#ifndef BITKIT_ALLOW_UNTESTED_CROARING
_Static_assert(CROARING_RELEASE <= 40700,
			   "CRoaring is newer than 4.7.0, the newest release that bitkit is tested with. "
			   "To use it anyway, run make with ALLOW_UNTESTED_CROARING=1, and then the tests.");
#endif
