/*
 * A subtransaction may run while COMMIT does, as in a deferred trigger. But a server with
 * assertions trips over one that is rolled back there. On such a server it gets another around it.
 */
#ifndef BITKIT_COMPAT_SUBTRANSACTION_H
#define BITKIT_COMPAT_SUBTRANSACTION_H

#include "access/xact.h"

#ifdef USE_ASSERT_CHECKING
#define bk_begin_outer_subtransaction() BeginInternalSubTransaction(NULL)
#define bk_end_outer_subtransaction() ReleaseCurrentSubTransaction()
#else
#define bk_begin_outer_subtransaction() ((void) 0)
#define bk_end_outer_subtransaction() ((void) 0)
#endif

#endif
