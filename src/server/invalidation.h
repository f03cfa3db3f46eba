/* The server has ten slots for relation callbacks, and Citus takes five. So bitkit takes one. */
#ifndef BITKIT_SERVER_INVALIDATION_H
#define BITKIT_SERVER_INVALIDATION_H

/* `relation` is InvalidOid if any may have changed. A listener must not read the catalogs. */
typedef void (*BkRelationListener)(Oid relation);

/* Called while the module loads. */
extern void bk_on_relation_change(BkRelationListener listener);

/* Counts those calls, so that a caller can tell whether the catalogs changed while it read them. */
extern uint64 bk_catalog_changes;

#endif
