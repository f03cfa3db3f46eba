/* Compiles where bitkit can be built. */
#include "postgres.h"

#include <roaring/roaring_version.h>
#include <xxhash.h>

_Static_assert(XXH_VERSION_NUMBER >= 800, "xxHash is older than 0.8");

#define CROARING_RELEASE (ROARING_VERSION_MAJOR * 100 + ROARING_VERSION_MINOR)

/* Before 3.0, its check of a container passes some that its own functions cannot handle. */
_Static_assert(CROARING_RELEASE >= 300, "CRoaring is older than 3.0");

/* bitkit calls CRoaring's internal functions, which a release may change without notice. */
#ifndef BITKIT_ALLOW_UNTESTED_CROARING
_Static_assert(CROARING_RELEASE <= 501,
			   "CRoaring is newer than 5.1, the newest release that bitkit is tested with. "
			   "To use it anyway, run make with ALLOW_UNTESTED_CROARING=1, and then the tests.");
#endif
